package declared

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

// set is the resources that can refer to one another.
type set struct {
	resources []*resource
	// byName and byLabel have a manifest in place of the saved object that it replaces.
	byName  map[address]*resource
	byLabel map[address][]*resource
	// accounts are those that the files show for a scope, and mapped the ACK namespaces whose account is not the controller's own.
	accounts        map[string]scopeAccount
	mapped          map[string]string
	hasRoleSelector bool
	named           []merge.AccountMention
	severalClusters bool
}

// address finds resources of a kind by a name or a label.
type address struct {
	dialect               *dialect
	kind, namespace, text string
}

func newSet() *set {
	return &set{byName: map[address]*resource{}, byLabel: map[address][]*resource{}, accounts: map[string]scopeAccount{}, mapped: map[string]string{}}
}

func (r *resource) address(text string) address { return address{r.dialect, r.kind, r.Namespace, text} }

func (s *set) add(r *resource) {
	s.resources = append(s.resources, r)
	if earlier := s.byName[r.address(r.Name)]; earlier == nil || earlier.saved {
		s.byName[r.address(r.Name)] = r
	}
	// The empty label finds them all, and an owner's name those that it made.
	for _, label := range append(labelTexts(r.labels), "", r.owner) {
		if list := s.byLabel[r.address(label)]; len(list) == 0 || list[len(list)-1] != r {
			s.byLabel[r.address(label)] = append(list, r)
		}
	}
}

func labelTexts(labels map[string]string) []string {
	var all []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		all = append(all, key+"="+labels[key])
	}
	return all
}

// follow returns a link's own value, or the resource that it refers to, or why there is neither. All are empty if it is not set.
func (s *set) follow(from *resource, fields document.Members, l link, kind string) (value string, target *resource, gap string) {
	reference, selector := fields[l.reference], fields[l.selector]
	isAlwaysResolved := either(reference, selector).Get("policy", "resolve").Text() == "Always"
	switch value = text(fields[l.value]); {
	case value != "" && (from.saved || !isAlwaysResolved):
		return value, nil, ""
	case reference.Present():
		target, gap = s.referred(from, reference, kind)
	case selector.Present():
		target, gap = s.selected(from, selector, kind)
	}
	return "", target, gap
}

func (s *set) referred(from *resource, reference document.Value, kind string) (*resource, string) {
	if from.isACK {
		reference = reference.Get("from")
	}
	key := facts.Key{Name: text(reference.Get("name"))}
	if from.namespaced {
		key.Namespace = cmp.Or(text(reference.Get("namespace")), from.Namespace)
	}
	if target := s.byName[address{from.dialect, kind, key.Namespace, key.Name}]; target != nil {
		return target, ""
	}
	return nil, fmt.Sprintf("%s refers to the %s %s, which is not in the input; add its manifest, or correct the name", reference.Origin(), kind, key)
}

func (s *set) selected(from *resource, selector document.Value, kind string) (*resource, string) {
	wanted := textMap(selector.Get("matchLabels"))
	labels, sameOwner := labelTexts(wanted), selector.Get("matchControllerRef").Is('t')
	if sameOwner {
		labels = append(labels, from.owner)
	}
	at := address{from.dialect, kind, from.Namespace, ""}
	if from.namespaced {
		at.namespace = cmp.Or(text(selector.Get("namespace")), from.Namespace)
	}
	candidates := s.byLabel[at]
	for _, at.text = range labels {
		if len(s.byLabel[at]) < len(candidates) {
			candidates = s.byLabel[at]
		}
	}
	var found *resource
	for _, r := range candidates {
		if s.byName[r.address(r.Name)] != r || !hasLabels(r, wanted) || sameOwner && (from.owner == "" || r.owner != from.owner) {
			continue
		}
		if found != nil {
			return nil, fmt.Sprintf("the selector at %s matches more than one %s, and Crossplane may take either", selector.Origin(), kind)
		}
		found = r
	}
	if found == nil {
		return nil, fmt.Sprintf("the selector at %s matches no %s of the input; add its manifest, or correct the labels", selector.Origin(), kind)
	}
	return found, ""
}

func hasLabels(r *resource, wanted map[string]string) bool {
	for key, value := range wanted {
		if own, has := r.labels[key]; !has || own != value {
			return false
		}
	}
	return true
}

// linkedARN returns the ARN of the role or the policy that a link names, or why it cannot.
func (in reading) linkedARN(from *resource, fields document.Members, l link, kind string) (arn, gap string) {
	value, target, gap := in.follow(from, fields, l, kind)
	if target != nil {
		return in.arnOf(target), ""
	}
	return value, gap
}
