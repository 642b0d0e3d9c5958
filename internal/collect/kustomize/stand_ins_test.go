package kustomize

import (
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
)

func TestAPatchOfARemoteServiceAccount(t *testing.T) {
	const (
		onRemote = "resources: ['http://127.0.0.1:1/all.yaml']\n"
		patches  = "patches: [{path: role.yaml}]\n"
	)
	for name, test := range map[string]struct{ base, prod, want string }{
		"the overlay's transformers": {onRemote, onBase + patches + "namespace: shop\nnamePrefix: prod-", "shop/prod-api"},
		"the base's transformers":    {onRemote + "namespace: shop\nnameSuffix: -v2", onBase + patches, "shop/api-v2"},
		"patched in the base too":    {onRemote + "namespace: shop\n" + patches, onBase + patches, "shop/api"},
		"a name before or after":     {onRemote + "namePrefix: a", onBase + patches, ""},
		"one of two remotes":         {onRemote + "namespace: shop", "resources: [../base, 'http://127.0.0.1:1/more.yaml']\n" + patches, ""},
	} {
		t.Run(name, func(t *testing.T) {
			leaf := onlyLeaf(t, tree{
				"base/kustomization.yaml": test.base, "base/role.yaml": strings.Replace(rolePatch, prodRole, baseRole, 1),
				"prod/kustomization.yaml": test.prod, "prod/role.yaml": rolePatch,
			}.build(t, "."))
			last := leaf.Unread[len(leaf.Unread)-1]
			if test.want == "" {
				if len(leaf.Objects) > 0 || last.Origin.String() != "prod/role.yaml:1" {
					t.Errorf("got %d objects and %+v, want the patch not judged", len(leaf.Objects), leaf.Unread)
				}
				return
			}
			metadata := objectOf(t, leaf, facts.ServiceAccountKind).Members["metadata"]
			if got := metadata.Get("namespace").Text() + "/" + metadata.Get("name").Text(); got != test.want || len(leaf.Objects) != 1 {
				t.Errorf("got %s of %d objects, want %s", got, len(leaf.Objects), test.want)
			}
			if role := roleOf(t, leaf); role.Text() != prodRole || role.Origin().String() != "prod/role.yaml:6" {
				t.Errorf("got %s at %s", role.Text(), role.Origin())
			}
			if len(leaf.Unread) != 1 || last.What != "remote resource" {
				t.Errorf("got %+v, want only the remote", leaf.Unread)
			}
		})
	}
}
