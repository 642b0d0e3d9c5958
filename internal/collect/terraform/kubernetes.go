package terraform

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/facts"
)

func (t *plan) serviceAccount(r *resource, into *facts.Snapshot) {
	meta := metav1.ObjectMeta{
		Name: r.text("metadata", "name"), Namespace: cmp.Or(r.text("metadata", "namespace"), "default"),
		Annotations: map[string]string{}, Labels: map[string]string{},
	}
	if facts.IsUnresolved(meta.Name + meta.Namespace) {
		into.Unread = append(into.Unread, facts.Unread{
			What: tfServiceAccount, Why: "its name is masked, or not known until apply", Origin: r.origin(), AffectsAny: true,
			NamesIdentity: mention.Identity(r.values.Raw) || r.isUnknown("metadata", "annotations") || mention.Identity(r.unknown.Raw),
		})
		return
	}
	for key, label := range r.values.Get("metadata", "labels").Members() {
		meta.Labels[key] = label.Text()
	}
	for key, annotation := range r.values.Get("metadata", "annotations").Members() {
		meta.Annotations[key] = annotation.Text()
	}
	for key := range r.unknown.Get("metadata", "annotations").Members() {
		meta.Annotations[key] = r.text("metadata", "annotations", key)
	}
	switch {
	// With the whole map unknown, so are its keys, one of which may be misspelt.
	case r.isUnknown("metadata", "annotations"):
		meta.Annotations[facts.RoleAnnotation] = facts.AfterApply
	case meta.Annotations[facts.RoleAnnotation] == facts.AfterApply:
		meta.Annotations[facts.RoleAnnotation] = t.roleAt(r, "metadata", "annotations", facts.RoleAnnotation)
	}
	into.ServiceAccounts = append(into.ServiceAccounts, convert.ServiceAccount(&meta, r.origin("metadata", "annotations", facts.RoleAnnotation)))
}
