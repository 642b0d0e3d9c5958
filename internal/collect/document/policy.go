package document

import (
	"net/url"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// PolicyText returns a policy as JSON, whether it stands as an object, in a
// string, or percent-encoded as the IAM API sends it.
func PolicyText(v Value) (string, error) {
	text, err := UnwrapPolicy(v)
	if len(text) > policy.MaxSize && facts.TrustSize(text) > policy.MaxSize {
		return "", v.Fault(policyLimit.err.Error())
	}
	return text, err
}

// UnwrapPolicy is PolicyText without the limit on its size.
func UnwrapPolicy(v Value) (string, error) {
	if v.Is('{') {
		return string(v.Raw), nil
	}
	text := string(v.Raw)
	if v.Is('"') {
		text = v.Text()
	}
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "%") {
		var err error
		if text, err = url.PathUnescape(strings.Join(strings.Fields(text), "")); err != nil {
			return "", v.Fault("the policy's percent-encoding is broken or cut off")
		}
	}
	// These line breaks are not the file's.
	return strings.NewReplacer("\n", " ", "\r", " ").Replace(text), nil
}
