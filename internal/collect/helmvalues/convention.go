package helmvalues

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// account is the values that describe one ServiceAccount.
type account struct {
	// path is where its block is, or would be.
	path            string
	namespace       string
	name, create    *node
	annotations     []*node
	annotationsPath string
	// misplaced are the maps in which the role annotation does nothing.
	misplaced []place
}

// place is a map in the values, and what it holds in the words of facts.Stray.
type place struct {
	values *node
	on     string
}

var annotationKeys = []string{"annotations", "additionalAnnotations", "extraAnnotations"}

// accounts finds every ServiceAccount, and gives a release that describes none the one that most charts make.
func (r *reader) accounts() []*account {
	namespace := cmp.Or(r.values.get("global", "namespaceOverride").value(), r.Namespace)
	found := r.accountsUnder(r.values, "", namespace, nil)
	paths := slices.Sorted(maps.Keys(knownCharts[r.Chart]))
	if len(paths)+len(found) == 0 {
		paths = []string{"serviceAccount"}
	}
	for _, path := range paths {
		if !slices.ContainsFunc(found, func(a *account) bool { return a.path == path }) {
			found = append(found, newAccount(path, cmp.Or(r.values.get("namespaceOverride").value(), namespace)))
		}
	}
	return found
}

func newAccount(path, namespace string) *account {
	return &account{path: path, namespace: namespace, annotationsPath: path + ".annotations"}
}

// accountsUnder reads a chart, a sub-chart or a component. Its pods run as inherited unless it has a ServiceAccount of its own.
func (r *reader) accountsUnder(component *node, path, namespace string, inherited *account) []*account {
	if path != "" && component.get("enabled").isOff() {
		component.read = true
		return nil
	}
	namespace = cmp.Or(component.get("namespaceOverride").value(), namespace)
	found := ownAccounts(component, path, namespace)
	if len(found) > 0 {
		inherited = found[0]
	}
	var below []*account
	for _, key := range component.keys() {
		if child := component.get(key); child.isMap() && !isAccountKey(key) && !isAnnotationsSibling(key) {
			below = append(below, r.accountsUnder(child, join(path, key), namespace, inherited)...)
		}
	}
	misplaced := podPlaces(component)
	if len(misplaced) > 0 && inherited == nil && len(below) == 0 {
		inherited = newAccount(join(path, "serviceAccount"), namespace)
		found = append(found, inherited)
	}
	if inherited != nil {
		inherited.misplaced = append(inherited.misplaced, misplaced...)
	}
	return append(found, below...)
}

// podPlaces returns the maps for a component's pods that hold the role annotation.
func podPlaces(component *node) []place {
	places := []place{
		{component.get("podAnnotations"), "template annotation"}, {component.get("podLabels"), "template label"}, {component.get("labels"), "label"},
	}
	return slices.DeleteFunc(places, func(p place) bool { return len(attemptsIn(p.values)) == 0 })
}

func isAccountKey(key string) bool {
	return strings.HasSuffix(strings.TrimSuffix(strings.ToLower(key), "s"), "serviceaccount")
}

func isAnnotationsSibling(key string) bool {
	return strings.HasSuffix(strings.ToLower(key), "serviceaccountannotations")
}

func ownAccounts(component *node, path, namespace string) []*account {
	var found []*account
	for _, key := range component.keys() {
		child := component.get(key)
		switch {
		case isAccountKey(key) && child.isMap():
			found = append(found, accountsInBlock(child, join(path, key), namespace, component.get(key+"Name"))...)
		case isAnnotationsSibling(key):
			stem := key[:len(key)-len("Annotations")]
			// The block of that name sorts before its sibling.
			at := slices.IndexFunc(found, func(a *account) bool { return a.path == join(path, stem) })
			if at < 0 {
				at, found = len(found), append(found, newAccount(join(path, stem), namespace))
			}
			a := found[at]
			a.annotations, a.annotationsPath = append(a.annotations, child), join(path, key)
			a.name = cmp.Or(a.name, component.get(stem+"Name"), component.get(stem))
			a.create = cmp.Or(a.create, component.get(stem+"Create"), component.get("createServiceAccount"))
		}
	}
	return found
}

// accountsInBlock reads `serviceAccount`, which describes one ServiceAccount or has a block for each of several.
func accountsInBlock(block *node, path, namespace string, siblingName *node) []*account {
	a := newAccount(path, cmp.Or(block.get("namespace").value(), namespace))
	a.name, a.create = cmp.Or(block.get("name"), siblingName), cmp.Or(block.get("create"), block.get("enabled"))
	var inner []*account
	for _, key := range block.keys() {
		switch child := block.get(key); {
		case slices.Contains(annotationKeys, key):
			a.annotations = append(a.annotations, child)
		case strings.HasSuffix(strings.ToLower(key), "labels"):
			a.misplaced = append(a.misplaced, place{child, "label"})
		case cmp.Or(child.get("name"), child.get("create"), child.get("annotations")) != nil:
			inner = append(inner, accountsInBlock(child, join(path, key), a.namespace, nil)...)
		}
	}
	for _, b := range inner {
		b.create = cmp.Or(b.create, a.create)
	}
	if len(inner) > 0 && a.name == nil && len(a.annotations) == 0 {
		return inner
	}
	return append([]*account{a}, inner...)
}
