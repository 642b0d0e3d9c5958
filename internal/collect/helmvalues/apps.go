package helmvalues

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// readApps reads the items of lists from which a chart makes one application each.
func (r *reader) readApps(n *node) {
	for _, key := range n.keys() {
		child := n.get(key)
		name := child.get("name").value()
		switch {
		case child.read, slices.Contains(manifestKeys, key):
		case n.kind != listNode || !isName(name) || !hasRoleKey(child):
			r.readApps(child)
		case child.get("enabled").isOff():
			child.read = true
		default:
			r.readApp(name, child)
		}
	}
}

func (r *reader) readApp(name string, values *node) {
	app := *r
	app.Name, app.Chart, app.values = name, name, values
	// Where the chart sends an application is its own affair, so not even -n says.
	app.Namespace = ""
	if namespace := cmp.Or(values.get("namespace").value(), values.get("destination", "namespace").value()); isName(namespace) {
		app.Namespace = namespace
	}
	for _, key := range []string{"helmValues", "values", "valuesObject"} {
		if values.get(key).isMap() {
			app.values = values.get(key)
		}
	}
	for _, account := range app.accountsUnder(app.values, "", app.Namespace, nil) {
		app.add(account)
	}
}

func hasRoleKey(n *node) bool {
	for key, child := range n.children {
		if facts.ResemblesRoleAnnotation(key) || hasRoleKey(child) {
			return true
		}
	}
	return false
}
