package files

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/irsactl/irsactl/internal/secret"
)

// shortestSecret keeps a sensitive "a" from masking every word that has one.
const shortestSecret = 4

// withoutSensitive returns values with a mask in place of each string that Terraform marks.
func (t *terraform) withoutSensitive(values, marks value) value {
	if !values.present() || !bytes.Contains(marks.raw, []byte("true")) {
		return values
	}
	var masked []byte
	copied := 0
	var visit func(v, marks value)
	visit = func(v, marks value) {
		switch {
		case v.is('"') && marks.is('t'):
			t.secrets = append(t.secrets, v.text())
			// A child's bytes are a part of its parent's.
			start := cap(values.raw) - cap(v.raw)
			masked = append(append(masked, values.raw[copied:start]...), `"`+secret.Mask+`"`...)
			copied = start + len(v.raw)
		case v.is('{') || v.is('['):
			members, items, at := marks.members(), marks.items(), 0
			v.children(func(name string, child value) {
				switch {
				case marks.is('t'):
					visit(child, marks)
				case at < len(items):
					visit(child, items[at])
				case members[name].present():
					visit(child, members[name])
				}
				at++
			})
		}
	}
	visit(values, marks)
	values.raw = append(masked, values.raw[copied:]...)
	return values
}

// maskSecrets masks sensitive values where Terraform has lost their mark, as it
// does in the JSON that a policy document renders.
func (t *terraform) maskSecrets(variables value) {
	if t.config != nil && t.config.RootModule != nil {
		given := variables.members()
		for name, variable := range t.config.RootModule.Variables {
			if variable != nil && variable.Sensitive {
				t.secrets = append(t.secrets, given[name].get("value").text())
			}
		}
	}
	slices.Sort(t.secrets)
	for _, text := range slices.Compact(t.secrets) {
		if len(text) < shortestSecret {
			continue
		}
		// In a policy, which is JSON within JSON, it is escaped twice.
		once := escaped(text)
		twice := escaped(string(once))
		for _, r := range t.resources {
			if r.kind != tfRole && r.kind != tfPolicyDocument {
				continue
			}
			for _, v := range []*value{&r.values, &r.before} {
				for _, name := range []string{"assume_role_policy", "json"} {
					if bytes.Contains(v.raw, twice) {
						policy := v.get(name).raw
						v.raw = bytes.Replace(v.raw, policy, bytes.ReplaceAll(policy, twice, []byte(secret.Mask)), 1)
					}
				}
			}
		}
	}
	t.secrets = nil
}

func escaped(text string) []byte {
	// The only error is for invalid UTF-8, which is replaced.
	quoted, _ := jsontext.AppendQuote(nil, text)
	return quoted[1 : len(quoted)-1]
}
