package terraform

import (
	"cmp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/irsactl/irsactl/internal/input"
)

func joinAddress(module, local string) string {
	if module == "" {
		return local
	}
	return module + "." + local
}

// A step of an address is a name and perhaps a key, which may hold dots.
var addressStep = input.Pattern(`([\pL\pN_-]+)(\[(?:"(?:[^"\\]|\\.)*"|[^\]]*)\])?`)

type addressPart struct{ name, key string }

func parseAddress(address string) []addressPart {
	var parts []addressPart
	for _, match := range addressStep().FindAllStringSubmatch(address, -1) {
		parts = append(parts, addressPart{match[1], match[2]})
	}
	return parts
}

// splitModule takes the last call off a module instance's address.
func splitModule(module string) (parent, call, key string) {
	parts := parseAddress(module)
	if len(parts) == 0 {
		return "", "", ""
	}
	last := parts[len(parts)-1]
	parent, cut := strings.CutSuffix(module, "module."+last.name+last.key)
	if !cut {
		return "", "", ""
	}
	return strings.TrimSuffix(parent, "."), last.name, last.key
}

// call returns the block that calls a module instance.
func (t *plan) call(module string) *tfjson.ModuleCall {
	parent, name, _ := splitModule(module)
	if config := t.moduleConfig(parent); config != nil {
		return config.ModuleCalls[name]
	}
	return nil
}

func (t *plan) moduleConfig(module string) *tfjson.ConfigModule {
	if t.config == nil {
		return nil
	}
	if module == "" {
		return t.config.RootModule
	}
	if call := t.call(module); call != nil {
		return call.Module
	}
	return nil
}

func (t *plan) resourceConfig(r *resource) *tfjson.ConfigResource {
	module := t.moduleConfig(r.module)
	if module == nil {
		return nil
	}
	if t.configs[module] == nil {
		t.configs[module] = map[string]*tfjson.ConfigResource{}
		for _, config := range module.Resources {
			if config != nil {
				t.configs[module][config.Address] = config
			}
		}
	}
	return t.configs[module][r.local]
}

func nestedBlocks(e *tfjson.Expression) []map[string]*tfjson.Expression {
	if e == nil || e.ExpressionData == nil {
		return nil
	}
	return e.NestedBlocks
}

// constant returns a constant string, or the only one of a constant list.
func constant(e *tfjson.Expression) string {
	if e == nil || e.ExpressionData == nil {
		return ""
	}
	only := e.ConstantValue
	if list, ok := only.([]any); ok && len(list) == 1 {
		only = list[0]
	}
	text, _ := only.(string)
	return text
}

// references returns what an expression refers to. The plan lists each reference
// and then every shorter form of it, and those are dropped.
func references(e *tfjson.Expression) []string {
	if e == nil || e.ExpressionData == nil {
		return nil
	}
	var full []string
	for i, reference := range e.References {
		if i == 0 || !strings.HasPrefix(e.References[i-1], reference+".") && !strings.HasPrefix(e.References[i-1], reference+"[") {
			full = append(full, reference)
		}
	}
	return full
}

// expression returns the references of an attribute, which may be in a block.
func (t *plan) expression(r *resource, path ...string) []string {
	config := t.resourceConfig(r)
	if config == nil {
		return nil
	}
	e := config.Expressions[path[0]]
	for _, name := range path[1:] {
		if blocks := nestedBlocks(e); len(blocks) == 1 {
			e = blocks[0][name]
		}
	}
	return references(e)
}

// site is where an expression stands: in a module, in a block that has a key.
type site struct {
	module, key string
	forEach     []string
}

// tracer follows references through variables and outputs to resources of one type.
type tracer struct {
	*plan
	kind string
	// attributes are those that stand for such a resource.
	attributes []string
	found      []*resource
	// lost is whether a reference led somewhere that could also be the source.
	lost  bool
	steps int
}

// referenced returns the one resource of a type that the references lead to.
func (t *plan) referenced(from *resource, kind string, refs []string) *resource {
	return t.referencedThrough(from, kind, identifying[kind], refs)
}

func (t *plan) referencedThrough(from *resource, kind string, attributes, refs []string) *resource {
	at := site{module: from.module, key: from.key}
	if config := t.resourceConfig(from); config != nil {
		at.forEach = references(config.ForEachExpression)
	}
	trace := tracer{plan: t, kind: kind, attributes: attributes}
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
		parts := parseAddress(reference)
		t.steps++
		if t.steps > maxSteps {
			t.lost = true
			return
		}
		switch {
		case len(parts) < 2:
		case parts[0].name == "var":
			t.followVariable(at.module, parts[1].name)
		case parts[0].name == "each" && parts[1].name == "value":
			// for_each = aws_iam_role.all gives each.value the instance of the same key.
			if len(parts) > 2 && slices.Contains(t.attributes, parts[2].name) {
				t.follow(site{module: at.module, key: at.key}, append([]string{"each.key"}, at.forEach...))
			}
		case parts[0].name == "module":
			t.followOutput(at, parts[1:], sameKey)
		case slices.Contains([]string{"local", "each", "count", "path", "terraform"}, parts[0].name):
		default:
			t.followResource(at, parts, sameKey)
		}
	}
}

func (t *tracer) followVariable(module, name string) {
	if call := t.call(module); module != "" && call != nil {
		parent, _, key := splitModule(module)
		t.follow(site{parent, key, references(call.ForEachExpression)}, references(call.Expressions[name]))
	}
}

func (t *tracer) followOutput(at site, parts []addressPart, sameKey bool) {
	call := joinAddress(at.module, "module."+parts[0].name)
	for _, key := range t.moduleKeys[call] {
		if !picks(parts[0].key, key, at, sameKey) || len(t.found) > 1 {
			continue
		}
		config := cmp.Or(t.moduleConfig(call+key), &tfjson.ConfigModule{})
		for name, output := range config.Outputs {
			// An output that is reached through a computed key is not named in the plan.
			if output != nil && (len(parts) == 1 || parts[1].name == name) {
				t.follow(site{module: call + key}, references(output.Expression))
			}
		}
	}
}

// picks reports whether a reference, with or without a key, may mean an instance.
func picks(written, key string, at site, sameKey bool) bool {
	if written != "" {
		return written == key
	}
	return key == "" || !sameKey || key == at.key
}

func (t *tracer) followResource(at site, parts []addressPart, sameKey bool) {
	prefix := ""
	if parts[0].name == "data" && len(parts) > 2 {
		prefix, parts = "data.", parts[1:]
	}
	instances := t.instances[joinAddress(at.module, prefix+parts[0].name+"."+parts[1].name)]
	if parts[0].name != t.kind {
		// Another type may feed the expression too, unless what is used of it is known.
		// No other resource has a provider's ARN.
		t.lost = t.lost || !isRead(parts[0].name) && prefix == "" && t.kind != tfProvider ||
			len(parts) > 2 && slices.ContainsFunc(instances, func(r *resource) bool {
				return picks(parts[1].key, r.key, at, sameKey) && r.isUnknown(parts[2].name)
			})
		return
	}
	if len(parts) > 2 && !slices.Contains(t.attributes, parts[2].name) {
		return
	}
	for _, r := range instances {
		if picks(parts[1].key, r.key, at, sameKey) && !slices.Contains(t.found, r) {
			t.found = append(t.found, r)
			if len(t.found) > 1 {
				return
			}
		}
	}
}

// identifying are the attributes that stand for a resource of each type.
var identifying = map[string][]string{
	tfRole:           {"arn"},
	tfProvider:       {"arn", "id"},
	tfPolicyDocument: {"json", "minified_json"},
	tfCluster:        {"name", "id"},
}
