package terraform

import (
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/irsactl/irsactl/internal/collect/tfeval"
	"github.com/irsactl/irsactl/internal/facts"
)

func (g guesser) statements(of *tfeval.Instance, planned cty.Value, read tfeval.Reader) cty.Value {
	var configs []map[string]*tfjson.Expression
	if config := g.configOf(of); config != nil {
		configs = nestedBlocks(config.Expressions["statement"])
	}
	blocks, _ := tfeval.Items(planned)
	return eachBlock(planned, func(i int, statement map[string]cty.Value) {
		// The configuration leaves dynamic blocks out.
		var config map[string]*tfjson.Expression
		if len(configs) == len(blocks) {
			config = configs[i]
		}
		principals, found := statement["principals"]
		if !found {
			return
		}
		statement["principals"] = eachBlock(principals, func(_ int, principal map[string]cty.Value) {
			if identifiers, found := principal["identifiers"]; found {
				principal["identifiers"] = withOnlyUnknown(identifiers, func() cty.Value {
					return g.principal(of, tfeval.ShownText(tfeval.Member(cty.ObjectVal(principal), "type")), config, read)
				})
			}
		})
		if conditions, found := statement["condition"]; found && g.isInKnownModule(of) {
			statement["condition"] = withKeysOfProvider(conditions, only(tfeval.Member(only(statement["principals"]), "identifiers")))
		}
	})
}

// principal returns the ARN of the planned provider or role that a statement names.
func (g guesser) principal(of *tfeval.Instance, kind string, config map[string]*tfjson.Expression, read tfeval.Reader) cty.Value {
	refs := blockReferences(config["principals"], "identifiers")
	if call := g.call(of.Module); len(refs) == 0 && call != nil {
		// A dynamic block's unknown can only have come in through the module's variables.
		for _, name := range slices.Sorted(maps.Keys(call.Expressions)) {
			refs = append(refs, "var."+name)
		}
	}
	switch kind {
	case "Federated":
		return g.copy(g.siteOf(of), arnOfProvider, refs, read)
	case "AWS":
		return g.copy(g.siteOf(of), arnOfRole, refs, read)
	}
	return cty.DynamicVal
}

// isInKnownModule knows the one module whose source builds each condition key from the provider's ARN.
func (g guesser) isInKnownModule(of *tfeval.Instance) bool {
	call := g.call(of.Module)
	return call != nil && strings.Contains(call.Source, "modules/iam-role-for-service-accounts")
}

func withKeysOfProvider(conditions, providerARN cty.Value) cty.Value {
	_, issuer, known := facts.ParseProviderARN(tfeval.ShownText(providerARN))
	return eachBlock(conditions, func(_ int, condition map[string]cty.Value) {
		block := cty.ObjectVal(condition)
		values, _ := tfeval.Items(tfeval.Member(block, "values"))
		if !known || tfeval.Member(block, "variable").IsKnown() || len(values) == 0 || !values[0].IsKnown() {
			return
		}
		condition["variable"] = cty.StringVal(issuer + ":aud")
		if strings.HasPrefix(tfeval.ShownText(values[0]), facts.SubjectPrefix) {
			condition["variable"] = cty.StringVal(issuer + ":sub")
		}
	})
}
