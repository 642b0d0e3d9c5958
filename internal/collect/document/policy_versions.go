package document

import "bytes"

// managedPolicies reads the Policies of get-account-authorization-details one at a
// time. Most of a large account's file is old versions of them, which are never kept.
func (s *jsonStream) managedPolicies() (Value, error) {
	if _, err := s.token(); err != nil {
		return Value{}, err
	}
	list := s.here()
	list.Raw = []byte{'['}
	line := list.Line
	for s.decoder.PeekKind() != ']' {
		item, err := s.value()
		if err != nil {
			return Value{}, err
		}
		if len(list.Raw) > 1 {
			list.Raw = append(list.Raw, ',')
		}
		list.Raw = appendLineBreaks(list.Raw, item.Line-line)
		list.Raw = appendWithoutOldVersions(list.Raw, item)
		line = item.Line + bytes.Count(item.Raw, []byte{'\n'})
	}
	if _, err := s.token(); err != nil {
		return Value{}, err
	}
	list.Raw = append(appendLineBreaks(list.Raw, s.here().Line-line), ']')
	return list, nil
}

// appendWithoutOldVersions leaves only the line breaks of each version that is not the default.
func appendWithoutOldVersions(text []byte, policy Value) []byte {
	copied := 0
	for _, version := range policy.Members()["PolicyVersionList"].Items() {
		if version.Members()["IsDefaultVersion"].Is('f') {
			// A child's bytes are a part of its parent's.
			start := cap(policy.Raw) - cap(version.Raw)
			text = append(append(text, policy.Raw[copied:start]...), "{}"...)
			text = appendLineBreaks(text, bytes.Count(version.Raw, []byte{'\n'}))
			copied = start + len(version.Raw)
		}
	}
	return append(text, policy.Raw[copied:]...)
}

func appendLineBreaks(text []byte, count int) []byte {
	return append(text, bytes.Repeat([]byte{'\n'}, max(0, count))...)
}
