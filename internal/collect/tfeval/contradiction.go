package tfeval

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// The names of new resources of these types are planned just as they are written.
var (
	verbatimTypes      = []string{"aws_iam_", "aws_eks_", "kubernetes_", "helm_release"}
	verbatimAttributes = []string{"name", "name_prefix", "namespace", "service_account", "cluster_name"}
)

// Contradiction finds a name that the plan knows, and that the source makes something else of.
// That proves an edit which the plan's JSON does not show, such as one to a local.
// One instance of each block is evaluated.
func (e *Evaluator) Contradiction() (address string, at hcl.Range, found bool) {
	r, seen := e.first, map[*hclsyntax.Block]bool{}
	for _, kind := range slices.Sorted(maps.Keys(r.Plan.byType)) {
		if !slices.ContainsFunc(verbatimTypes, func(prefix string) bool { return strings.HasPrefix(kind, prefix) }) {
			continue
		}
		for _, i := range r.Plan.byType[kind] {
			res := r.resource(i)
			if !i.IsCreated || res.block == nil || seen[res.block] {
				continue
			}
			seen[res.block] = true
			if r.isContradicted(res) {
				return i.Address(), res.block.TypeRange, true
			}
		}
	}
	return "", hcl.Range{}, false
}

func (r *run) isContradicted(res *resource) bool {
	configured := func(name string) cty.Value {
		return r.answer(func() cty.Value { return r.configured(res, name) })
	}
	for _, name := range verbatimAttributes {
		if planned := res.planned(name); planned.IsKnown() && r.areOtherTexts(planned, configured(name)) {
			return true
		}
	}
	planned, _ := Items(res.planned("metadata"))
	if len(planned) != 1 {
		return false
	}
	written, _ := Items(configured("metadata"))
	return len(written) == 1 && slices.ContainsFunc(verbatimAttributes, func(name string) bool {
		return r.areOtherTexts(Member(planned[0], name), Member(written[0], name))
	})
}

// areOtherTexts reports whether both values are text that is known and not empty, and differ.
func (r *run) areOtherTexts(planned, configured cty.Value) bool {
	want, isPlanned := Text(planned)
	got, isConfigured := Text(configured)
	return isPlanned && isConfigured && want != "" && got != "" && !r.isOpen(got) && got != want
}
