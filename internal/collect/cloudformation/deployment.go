package cloudformation

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/given"
)

// The limits on nested stacks. One that is past them is taken as not in the input.
const (
	maxNesting      = 8
	maxNestedStacks = 2000
)

// deployment is all the stacks of the input. Nothing changes it once it is made.
type deployment struct {
	vars   map[string]string
	stacks []*stack
	// exports has the outputs that other stacks can import, by name.
	exports map[string][]export
	// idCount has how many stacks use each logical id.
	idCount map[string]int
}

// stack is one use of a template.
type stack struct {
	*template
	placement
	// label is a short name that no other stack has.
	label string
	// parent and call are set for a nested stack.
	parent *stack
	call   *resource
	nested map[string]*stack
}

type export struct {
	stack  *stack
	output string
}

func newDeployment(docs []document.Object, files *given.Files, vars map[string]string) (*deployment, error) {
	d := &deployment{vars: vars, idCount: map[string]int{}}
	placements := map[string]placement{}
	var templates []*template
	for _, doc := range docs {
		if isAssembly(doc) {
			readAssembly(doc, files, placements)
			continue
		}
		t, err := newTemplate(doc)
		if err != nil {
			return nil, err
		}
		if err := t.refuseSecrets(vars); err != nil {
			return nil, err
		}
		templates = append(templates, t)
	}
	calls := findCalls(templates)
	isNested := map[*template]bool{}
	for _, t := range calls {
		isNested[t] = true
	}
	isUsed := map[*template]bool{}
	// Templates that only call one another are left for the second round.
	for _, wanted := range []bool{false, true} {
		for _, t := range templates {
			if isNested[t] == wanted && !isUsed[t] {
				place := placements[given.Resolve(t.start.File)]
				place.accountID, place.region = cmp.Or(place.accountID, vars["AWS::AccountId"]), cmp.Or(place.region, vars["AWS::Region"])
				place.stackName = cmp.Or(place.stackName, vars["AWS::StackName"])
				d.add(&stack{template: t, placement: place}, calls, isUsed, 0)
			}
		}
	}
	d.labelStacks()
	d.findExports()
	return d, nil
}

func (d *deployment) add(s *stack, calls map[*resource]*template, isUsed map[*template]bool, depth int) {
	d.stacks, isUsed[s.template], s.nested = append(d.stacks, s), true, map[string]*stack{}
	for _, r := range s.resources {
		d.idCount[r.id]++
		if t := calls[r]; t != nil && !s.isInside(t) && depth < maxNesting && len(d.stacks) < maxNestedStacks {
			child := &stack{template: t, placement: s.placement, parent: s, call: r}
			child.stackName = ""
			s.nested[r.id] = child
			d.add(child, calls, isUsed, depth+1)
		}
	}
}

func (s *stack) isInside(t *template) bool {
	return s != nil && (s.template == t || s.parent.isInside(t))
}

func (s *stack) root() *stack {
	if s.parent == nil {
		return s
	}
	return s.parent.root()
}

// findCalls finds the template of each nested stack: by its path, or else as the only one with the name that ends its URL.
func findCalls(templates []*template) map[*resource]*template {
	byName := map[string][]*template{}
	for _, t := range templates {
		byName[filepath.Base(t.start.File)] = append(byName[filepath.Base(t.start.File)], t)
	}
	calls := map[*resource]*template{}
	for _, t := range templates {
		for _, r := range t.resources {
			if r.kind != typeStack {
				continue
			}
			url := r.property("TemplateURL")
			location := cmp.Or(r.whole.Get("Metadata", "aws:asset:path").Text(), url.Text(), url.Get("Fn::Sub").Text())
			namesakes := byName[path.Base(location)]
			beside := filepath.Join(filepath.Dir(t.start.File), location)
			if at := slices.IndexFunc(namesakes, func(other *template) bool { return filepath.Clean(other.start.File) == beside }); at >= 0 {
				calls[r] = namesakes[at]
			} else if len(namesakes) == 1 {
				calls[r] = namesakes[0]
			}
		}
	}
	return calls
}

func (d *deployment) labelStacks() {
	taken := map[string]int{}
	for _, s := range d.stacks {
		label, _, _ := strings.Cut(filepath.Base(s.start.File), ".")
		if s.parent != nil {
			label = s.parent.label + "." + s.call.id
		}
		if taken[label]++; taken[label] > 1 {
			label = fmt.Sprintf("%s#%d", label, taken[label])
		}
		s.label = label
	}
}

func (d *deployment) findExports() {
	exports := map[string][]export{}
	e := d.newEvaluation(surroundings{})
	for _, s := range d.stacks {
		for id, output := range s.outputs {
			if name, notes := e.evaluate(s, output.Get("Export", "Name")); name.Is('"') && notes.whyUnknown == "" {
				exports[name.Text()] = append(exports[name.Text()], export{s, id})
			}
		}
	}
	d.exports = exports
}

// address tells a resource from those of every stack.
func (d *deployment) address(s *stack, r *resource) string {
	if d.idCount[r.id] > 1 {
		return s.label + "." + r.id
	}
	return r.id
}
