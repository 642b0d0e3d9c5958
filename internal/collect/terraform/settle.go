package terraform

import (
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
)

// settle evaluates those top-level attributes or blocks of a resource that the plan leaves unknown,
// or partly so, and writes the results into r.values and r.unknown. What stays unknown keeps its mark.
// Text that is partly unknown is a known string that holds facts.AfterApply.
// r is the caller's own copy, as factsIn hands it to each reader.
func (t *plan) settle(r *resource, attributes ...string) {}

// secretText returns a string attribute with its sensitive text unmasked, or AfterApply.
// It is read for its structure: no more of it than names and role ARNs may reach a fact.
func (t *plan) secretText(r *resource, path ...string) string {
	if r.isUnknown(path...) {
		return facts.AfterApply
	}
	return t.secretValue(r, path[0]).Get(path[1:]...).Text()
}

// secretValue is secretText for a whole attribute, such as a list. It has the items of r.values, settled ones too, in their order.
func (t *plan) secretValue(r *resource, attribute string) document.Value {
	return r.unmasked.Get(attribute)
}
