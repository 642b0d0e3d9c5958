package helmvalues

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/manifest"
	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
	"github.com/irsactl/irsactl/internal/secret"
)

// manifestKeys hold objects that a chart installs as they are.
var manifestKeys = []string{"extraObjects", "extraManifests", "extraDeploy", "extraResources"}

var accessKeyID = input.Pattern(`\bA[KS]IA[A-Z0-9]{16}\b`)

// readRest reads the manifests among the values, and names what else bears on an identity.
func (r *reader) readRest(n *node, path string) {
	for _, key := range n.keys() {
		childPath := path
		if n.kind != listNode {
			childPath = join(path, key)
		}
		switch child := n.get(key); {
		case child.read:
		case slices.Contains(manifestKeys, key) && child.kind != scalarNode:
			for _, index := range child.keys() {
				r.readManifest(child.get(index))
			}
			r.readRest(child, childPath)
		case child.kind != scalarNode:
			r.readRest(child, childPath)
		case bearsOnIdentity(key, child):
			r.leaveUnread("what the chart does with "+secret.Redact(childPath)+" is not known, and it bears on an AWS identity; "+
				"give the rendered manifests too", child.origin)
		}
	}
}

// readManifest reads one that is whole, and that needs no rendering.
func (r *reader) readManifest(n *node) {
	reader := manifest.Reader{Namespace: r.Namespace}
	switch {
	case strings.Contains(n.text+string(n.raw), "{{"):
		return
	case n.kind == scalarNode:
		reader.ReadEmbeddedText(n.text, n.origin, r.into)
	case n.raw != nil && n.get("kind") != nil:
		reader.ReadEmbedded(n.raw, n.origin, r.into)
	default:
		return
	}
	n.read = true
}

func bearsOnIdentity(key string, value *node) bool {
	switch {
	case value.text == "" || value.isFalse:
		return false
	case value.isUnknown() && (isAccountKey(key) || slices.Contains(manifestKeys, key)):
		return true
	}
	plainKey := strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(key))
	namesRole := strings.HasSuffix(plainKey, "rolearn") || mention.Binding([]byte(key)) || mention.Identity([]byte(value.text))
	namesKey := strings.HasSuffix(plainKey, "accesskeyid") || slices.Contains(facts.AccessKeyVars, value.text) || accessKeyID().MatchString(value.text)
	return namesRole || namesKey
}
