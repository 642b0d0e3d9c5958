package cloudformation

import (
	"cmp"

	"github.com/irsactl/irsactl/internal/collect/helmvalues"
	"github.com/irsactl/irsactl/internal/collect/manifest"
	"github.com/irsactl/irsactl/internal/facts"
)

// defaultNamespace is where CDK's kubectl and Helm put what names none.
const defaultNamespace = "default"

func (t *stackReader) manifests(r *resource, into *facts.Snapshot) {
	objects := t.property(r, "Manifest")
	manifest.Reader{Namespace: defaultNamespace}.ReadEmbeddedText(objects.Text(), r.originOf(objects.Value), into)
	t.explainUnknown(r, objects, into)
}

func (t *stackReader) chart(r *resource, into *facts.Snapshot) {
	release := helmvalues.Release{
		Name: t.property(r, "Release").Text(), Namespace: cmp.Or(t.property(r, "Namespace").Text(), defaultNamespace),
		Chart: t.property(r, "Chart").Text(), Origin: r.origin(),
	}
	values := t.property(r, "Values")
	if values.Present() {
		release.Layers = []helmvalues.Layer{t.layerOf(r, values)}
	}
	helmvalues.Read(release, into)
	t.explainUnknown(r, values, into)
}

func (t *stackReader) layerOf(r *resource, values setting) helmvalues.Layer {
	if values.Text() == facts.AfterApply {
		return helmvalues.Unseen(values.whyUnknown, r.originOf(values.Value))
	}
	return helmvalues.Text(values.Text(), r.originOf(values.Value), false)
}

// explainUnknown says what would settle a role annotation that is not known.
func (t *stackReader) explainUnknown(r *resource, text setting, found *facts.Snapshot) {
	for _, account := range found.ServiceAccounts {
		if facts.IsUnresolved(account.Annotations[facts.RoleAnnotation]) {
			t.leaveUnread(r, text.whyUnknown)
		}
	}
}
