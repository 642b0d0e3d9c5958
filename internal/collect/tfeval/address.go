package tfeval

import (
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// JoinAddress puts an address within a module instance after the module's own.
func JoinAddress(module, local string) string {
	if module == "" {
		return local
	}
	return module + "." + local
}

// Step is a name in an address or a reference, and perhaps a key, as in `["a.b"]`.
type Step struct{ Name, Key string }

// ParseAddress splits an address or a reference into its steps.
func ParseAddress(address string) []Step {
	var steps []Step
	for address != "" {
		nameEnd := strings.IndexAny(address+".", ".[")
		keyEnd := nameEnd + keyLength(address[nameEnd:])
		if nameEnd > 0 {
			steps = append(steps, Step{address[:nameEnd], address[nameEnd:keyEnd]})
		}
		address = strings.TrimPrefix(address[keyEnd:], ".")
	}
	return steps
}

// keyLength is the length of the key at the start of text, with its brackets.
func keyLength(text string) int {
	if !strings.HasPrefix(text, "[") {
		return 0
	}
	quoted := false
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == '"':
			quoted = !quoted
		case text[i] == ']' && !quoted:
			return i + 1
		}
	}
	return len(text)
}

// SplitModule takes the last call off a module instance's address.
func SplitModule(module string) (parent, call, key string) {
	steps := ParseAddress(module)
	if len(steps) == 0 {
		return "", "", ""
	}
	last := steps[len(steps)-1]
	parent, cut := strings.CutSuffix(module, "module."+last.Name+last.Key)
	if !cut {
		return "", "", ""
	}
	return strings.TrimSuffix(parent, "."), last.Name, last.Key
}

// parseKey undoes keySuffix.
func parseKey(suffix string) cty.Value {
	key := strings.TrimSuffix(strings.TrimPrefix(suffix, "["), "]")
	if index, err := strconv.ParseInt(key, 10, 64); err == nil {
		return cty.NumberIntVal(index)
	}
	if text, err := strconv.Unquote(key); err == nil {
		return cty.StringVal(strings.ReplaceAll(strings.ReplaceAll(text, "$${", "${"), "%%{", "%{"))
	}
	return cty.DynamicVal
}
