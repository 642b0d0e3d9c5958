package terraform

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/irsactl/irsactl/internal/collect/tfeval"
	"github.com/irsactl/irsactl/internal/facts"
)

// guesser answers for a module whose source is not at hand. The plan's JSON has only the references
// of each expression. Where those lead to one resource of the type that the attribute calls for,
// the attribute is taken to be a copy.
type guesser struct{ *plan }

// copied is an attribute of a type of resource, with the others that a reference to it may name.
type copied struct {
	kind       string
	attributes []string
}

var (
	arnOfRole       = copied{tfRole, []string{"arn"}}
	nameOfRole      = copied{tfRole, []string{"name", "id"}}
	arnOfPolicy     = copied{tfPolicy, []string{"arn", "id"}}
	arnOfProvider   = copied{tfProvider, []string{"arn", "id"}}
	textOfDocument  = copied{tfPolicyDocument, []string{"json", "minified_json"}}
	nameOfCluster   = copied{tfCluster, []string{"name", "id"}}
	issuerOfCluster = copied{tfCluster, []string{"identity"}}
)

// calledFor returns what an attribute, or an output, of some name is a copy of.
func calledFor(name string) (copied, bool) {
	switch name {
	case "role_arn", "iam_role_arn", "target_role_arn", "service_account_role_arn", facts.RoleAnnotation:
		return arnOfRole, true
	case "role", "roles", "role_name", "iam_role_name":
		return nameOfRole, true
	case "policy_arn", "iam_policy_arn", "policy_arns", managedARNs, "permissions_boundary":
		return arnOfPolicy, true
	case "oidc_provider_arn":
		return arnOfProvider, true
	case "assume_role_policy", "policy", "source_policy_documents", "override_policy_documents":
		return textOfDocument, true
	case "cluster_name":
		return nameOfCluster, true
	case "url", "cluster_oidc_issuer_url":
		return issuerOfCluster, true
	}
	return copied{}, false
}

func (g guesser) copy(at site, what copied, refs []string, read tfeval.Reader) cty.Value {
	from := g.referenced(at, what, refs)
	if from == nil {
		return cty.DynamicVal
	}
	value := read(from.Address(), what.attributes[0])
	if what.attributes[0] == "identity" {
		return tfeval.Member(only(tfeval.Member(only(value), "oidc")), "issuer")
	}
	return value
}

func only(list cty.Value) cty.Value {
	if items, _ := tfeval.Items(list); len(items) == 1 {
		return items[0]
	}
	return cty.DynamicVal
}

func (g guesser) Sets(of *tfeval.Instance, name string) bool {
	config := g.configOf(of)
	switch {
	case name == "name" && of.Values.Get("name_prefix").Text() != "":
		return false
	case config == nil:
		return name == "name"
	}
	// The configuration leaves dynamic blocks out.
	return config.Expressions[name] != nil || name == "statement"
}

func (g guesser) Output(module, name string, read tfeval.Reader) cty.Value {
	config := g.moduleConfig(module)
	if config == nil || config.Outputs[name] == nil {
		return cty.DynamicVal
	}
	refs := references(config.Outputs[name].Expression)
	// Only these names leave no doubt that the output is one plain string.
	switch name {
	case "arn":
		name = "role_arn"
	case "role_arn", "iam_role_arn", "iam_role_name", "iam_policy_arn", "oidc_provider_arn", "cluster_name", "cluster_oidc_issuer_url":
	default:
		return cty.DynamicVal
	}
	what, _ := calledFor(name)
	return g.copy(site{module: module}, what, refs, read)
}

func (g guesser) Attribute(of *tfeval.Instance, name string, planned cty.Value, read tfeval.Reader) cty.Value {
	if of.Type == tfPolicyDocument && name == "statement" {
		return g.statements(of, planned, read)
	}
	if name == "set" || name == "set_sensitive" {
		return g.helmSets(of, name, planned, read)
	}
	return g.fill(of, []string{name}, planned, read)
}

// helmSets guesses the only unknown value of a release's sets, if that is a role's annotation.
func (g guesser) helmSets(of *tfeval.Instance, attribute string, planned cty.Value, read tfeval.Reader) cty.Value {
	sets, _ := tfeval.Items(planned)
	unknown := slices.DeleteFunc(sets, cty.Value.IsWhollyKnown)
	if len(unknown) != 1 {
		return planned
	}
	if name, _ := tfeval.Text(tfeval.Member(unknown[0], "name")); !strings.HasSuffix(name, "role-arn") {
		return planned
	}
	written := g.configOf(of).Expressions[attribute]
	refs := append(references(written), blockReferences(written, "value")...)
	return eachBlock(planned, func(_ int, set map[string]cty.Value) {
		if value, found := set["value"]; found && !value.IsKnown() {
			set["value"] = g.copy(g.siteOf(of), arnOfRole, refs, read)
		}
	})
}

// fill guesses the unknown strings of a value. Of a list, it guesses only the one that is unknown.
func (g guesser) fill(of *tfeval.Instance, path []string, planned cty.Value, read tfeval.Reader) cty.Value {
	name := path[len(path)-1]
	what, known := calledFor(name)
	guess := func() cty.Value { return g.copy(g.siteOf(of), what, g.expression(of, path...), read) }
	if !planned.IsKnown() {
		// A list that is unknown as a whole may have any length.
		if !known || strings.HasSuffix(name, "s") {
			return planned
		}
		return guess().WithSameMarks(planned)
	}
	if members := tfeval.Members(planned); members != nil {
		for key, member := range members {
			members[key] = g.fill(of, append(slices.Clip(path), key), member, read)
		}
		return cty.ObjectVal(members)
	}
	items, _ := tfeval.Items(planned)
	switch {
	case known && len(items) > 0:
		return withOnlyUnknown(planned, guess)
	case len(items) == 1:
		return cty.TupleVal([]cty.Value{g.fill(of, path, items[0], read)})
	}
	return planned
}

func withOnlyUnknown(list cty.Value, guess func() cty.Value) cty.Value {
	items, _ := tfeval.Items(list)
	isUnknown := func(v cty.Value) bool { return !v.IsKnown() }
	at := slices.IndexFunc(items, isUnknown)
	if at < 0 || slices.ContainsFunc(items[at+1:], isUnknown) {
		return list
	}
	items[at] = guess()
	return cty.TupleVal(items)
}

// eachBlock changes the members of each block in a list.
func eachBlock(list cty.Value, change func(i int, members map[string]cty.Value)) cty.Value {
	blocks, _ := tfeval.Items(list)
	if len(blocks) == 0 {
		return list
	}
	for i, block := range blocks {
		if members := tfeval.Members(block); members != nil {
			change(i, members)
			blocks[i] = cty.ObjectVal(members)
		}
	}
	return cty.TupleVal(blocks)
}
