package terraform

import (
	"bytes"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/secret"
)

// shortestSecret keeps a sensitive "a" from masking every word that has one.
const shortestSecret = 4

// withoutSensitive returns values with a mask in place of each string that Terraform marks.
func (t *plan) withoutSensitive(values, marks document.Value) document.Value {
	if !values.Present() || !bytes.Contains(marks.Raw, []byte("true")) {
		return values
	}
	var masked []byte
	copied := 0
	var visit func(v, marks document.Value)
	visit = func(v, marks document.Value) {
		switch {
		case v.Is('"') && marks.Is('t'):
			t.secrets = append(t.secrets, v.Text())
			// A child's bytes are a part of its parent's.
			start := cap(values.Raw) - cap(v.Raw)
			masked = append(append(masked, values.Raw[copied:start]...), `"`+secret.Mask+`"`...)
			copied = start + len(v.Raw)
		case v.Is('{') || v.Is('['):
			members, items, at := marks.Members(), marks.Items(), 0
			v.Children(func(name string, child document.Value) {
				switch {
				case marks.Is('t'):
					visit(child, marks)
				case at < len(items):
					visit(child, items[at])
				case members[name].Present():
					visit(child, members[name])
				}
				at++
			})
		}
	}
	visit(values, marks)
	values.Raw = append(masked, values.Raw[copied:]...)
	return values
}

// maskSecrets masks sensitive values where Terraform has lost their mark, as it
// does in the JSON that a policy document renders.
func (t *plan) maskSecrets(variables document.Value) {
	if t.config != nil && t.config.RootModule != nil {
		given := variables.Members()
		for name, variable := range t.config.RootModule.Variables {
			if variable != nil && variable.Sensitive {
				t.secrets = append(t.secrets, given[name].Get("value").Text())
			}
		}
	}
	slices.Sort(t.secrets)
	t.secrets = slices.DeleteFunc(slices.Compact(t.secrets), func(text string) bool { return len(text) < shortestSecret })
	for _, text := range t.secrets {
		// In a policy, which is JSON within JSON, it is escaped twice.
		once := escaped(text)
		twice := escaped(string(once))
		for _, r := range t.resources {
			if !slices.Contains([]string{tfRole, tfPolicyDocument, tfPolicy, tfRolePolicy, tfAssociation}, r.kind) {
				continue
			}
			for _, v := range []*document.Value{&r.values, &r.before} {
				for _, name := range policyAttributes {
					if bytes.Contains(v.Raw, twice) {
						policy := v.Get(name).Raw
						v.Raw = bytes.Replace(v.Raw, policy, bytes.ReplaceAll(policy, twice, []byte(secret.Mask)), 1)
					}
				}
			}
		}
	}
}

var policyAttributes = []string{"assume_role_policy", "json", "policy", inlineBlocks}

// withoutSecrets does for an evaluated policy what maskSecrets does for a planned one.
func (t *plan) withoutSecrets(policy string) string {
	for _, text := range t.secrets {
		policy = strings.ReplaceAll(policy, string(escaped(text)), secret.Mask)
	}
	return policy
}

func escaped(text string) []byte {
	quoted := document.Quoted(text).Raw
	return quoted[1 : len(quoted)-1]
}
