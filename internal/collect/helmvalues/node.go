package helmvalues

import (
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

type nodeKind int

const (
	scalarNode nodeKind = iota
	mapNode
	listNode
	nullNode
	// itemsNode sets some items of a list, as `env[1].name=x` does, and leaves the others.
	itemsNode
)

// node is one value, with the place that set it. A nil node is a value that is not set.
type node struct {
	kind nodeKind
	text string
	// isFalse tells the boolean from the string, which a template takes for true.
	isFalse bool
	// children are a map's members, or a list's items by their index.
	children map[string]*node
	// raw is a map as JSON, while it is as one document gave it.
	raw    []byte
	origin facts.Origin
	secret bool
	// doubt says which stronger values were not at hand.
	doubt string
	// read marks what the convention has accounted for.
	read bool
}

func newMap(origin facts.Origin) *node {
	return &node{kind: mapNode, children: map[string]*node{}, origin: origin}
}

func (n *node) get(path ...string) *node {
	for _, key := range path {
		if n == nil {
			return nil
		}
		n = n.children[key]
	}
	return n
}

func (n *node) keys() []string {
	if n == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(n.children))
}

func (n *node) isMap() bool { return n != nil && n.kind == mapNode }

func (n *node) isOff() bool { return n != nil && n.isFalse }

// value is a scalar's text. One that the chart would run through its templates is not known.
func (n *node) value() string {
	switch {
	case n == nil:
		return ""
	case strings.Contains(n.text, "{{"):
		return facts.AfterApply
	}
	return n.text
}

func (n *node) isUnknown() bool { return facts.IsUnresolved(n.value()) }

// castDoubt marks all that is set so far.
func (n *node) castDoubt(why string) {
	n.doubt = why
	for _, child := range n.children {
		child.castDoubt(why)
	}
}

// merge lays values over n as Helm does: maps merge, null deletes, and all else replaces. It leaves over as it was.
func (n *node) merge(over *node) {
	for key, value := range over.children {
		under := n.children[key]
		switch {
		case value.kind == nullNode:
			delete(n.children, key)
		case under.isMap() && value.isMap(), under != nil && under.kind == listNode && value.kind == itemsNode:
			under.raw = nil
			under.merge(value)
		default:
			fresh := *value
			if fresh.kind == itemsNode {
				fresh.kind = listNode
			}
			if fresh.kind != scalarNode {
				fresh.children = map[string]*node{}
				fresh.merge(value)
			}
			n.children[key] = &fresh
		}
	}
}

// join adds a key to a path, as `helm --set` spells it.
func join(path, key string) string {
	key = strings.ReplaceAll(key, ".", `\.`)
	if path == "" {
		return key
	}
	return path + "." + key
}
