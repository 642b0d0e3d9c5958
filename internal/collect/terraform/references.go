package terraform

import (
	"cmp"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/irsactl/irsactl/internal/collect/tfeval"
)

// site is where an expression stands: in a module, in a block that has a key.
type site struct {
	module, key string
	forEach     []string
}

// tracer follows references through variables and outputs to resources of one type.
type tracer struct {
	*plan
	copied
	found []*tfeval.Instance
	// lost is whether a reference led somewhere that could also be the source.
	lost  bool
	steps int
}

func (t *plan) siteOf(r *tfeval.Instance) site {
	at := site{module: r.Module, key: r.KeySuffix()}
	if config := t.configOf(r); config != nil {
		at.forEach = references(config.ForEachExpression)
	}
	return at
}

// referenced returns the one resource of a type that the references lead to.
func (t *plan) referenced(at site, what copied, refs []string) *tfeval.Instance {
	trace := tracer{plan: t, copied: what}
	trace.follow(at, refs)
	if trace.lost || len(trace.found) != 1 {
		return nil
	}
	return trace.found[0]
}

// maxSteps ends a trace through a configuration that refers to itself.
const maxSteps = 10_000

func (t *tracer) follow(at site, refs []string) {
	sameKey := slices.Contains(refs, "each.key") || slices.Contains(refs, "count.index")
	for _, reference := range refs {
		parts := tfeval.ParseAddress(reference)
		t.steps++
		if t.steps > maxSteps {
			t.lost = true
			return
		}
		switch {
		case len(parts) < 2:
		case parts[0].Name == "var":
			t.followVariable(at.module, parts[1].Name)
		case parts[0].Name == "each" && parts[1].Name == "value":
			// for_each = aws_iam_role.all gives each.value the instance of the same key.
			if len(parts) > 2 && slices.Contains(t.attributes, parts[2].Name) {
				t.follow(site{module: at.module, key: at.key}, append([]string{"each.key"}, at.forEach...))
			}
		case parts[0].Name == "module":
			t.followOutput(at, parts[1:], sameKey)
		case slices.Contains([]string{"local", "each", "count", "path", "terraform"}, parts[0].Name):
		default:
			t.followResource(at, parts, sameKey)
		}
	}
}

func (t *tracer) followVariable(module, name string) {
	if call := t.call(module); module != "" && call != nil {
		parent, _, key := tfeval.SplitModule(module)
		t.follow(site{parent, key, references(call.ForEachExpression)}, references(call.Expressions[name]))
	}
}

func (t *tracer) followOutput(at site, parts []tfeval.Step, sameKey bool) {
	call := tfeval.JoinAddress(at.module, "module."+parts[0].Name)
	keys := t.planned.ModuleKeys(call)
	if key := pickedKey(parts[0].Key, at, sameKey); key != "" && !t.planned.HasModule(call) {
		keys = []string{key}
	}
	for _, key := range keys {
		if len(t.found) > 1 || t.lost {
			return
		}
		config := cmp.Or(t.moduleConfig(call+key), &tfjson.ConfigModule{})
		for name, output := range config.Outputs {
			// An output that is reached through a computed key is not named in the plan.
			if output != nil && (len(parts) == 1 || parts[1].Name == name) {
				t.follow(site{module: call + key}, references(output.Expression))
			}
		}
	}
}

// pickedKey returns the key of the instance that a reference means, or "" if it may mean any.
func pickedKey(written string, at site, sameKey bool) string {
	if written == "" && sameKey {
		return at.key
	}
	return written
}

func (t *tracer) followResource(at site, parts []tfeval.Step, sameKey bool) {
	prefix := ""
	if parts[0].Name == "data" && len(parts) > 2 {
		prefix, parts = "data.", parts[1:]
	}
	block := tfeval.JoinAddress(at.module, prefix+parts[0].Name+"."+parts[1].Name)
	instances := t.planned.Instances(block)
	if key := pickedKey(parts[1].Key, at, sameKey); key != "" && t.planned.At(block) == nil {
		instances = nil
		if picked := t.planned.At(block + key); picked != nil {
			instances = []*tfeval.Instance{picked}
		}
	}
	if parts[0].Name != t.kind {
		// Another type may feed the expression too, unless what is used of it is known.
		// No other resource has a provider's ARN.
		t.lost = t.lost || !isRead(parts[0].Name) && prefix == "" && t.kind != tfProvider ||
			len(parts) > 2 && slices.ContainsFunc(instances, func(r *tfeval.Instance) bool { return r.Unknown.Get(parts[2].Name).Is('t') })
		return
	}
	if len(parts) > 2 && !slices.Contains(t.attributes, parts[2].Name) {
		return
	}
	for _, r := range instances {
		if !slices.Contains(t.found, r) {
			t.found = append(t.found, r)
			if len(t.found) > 1 {
				return
			}
		}
	}
}
