package manifest

import (
	"bytes"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/collect/custom"
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

// readCustom reads a custom workload, a controller's resource, or one of the built-in objects around them.
func (r Reader) readCustom(doc document.Object, kind kinds.Kind, into *merge.Facts) error {
	if err := checkSize(doc, kind); err != nil {
		return err
	}
	meta := doc.Members["metadata"].Members()
	applied := meta["uid"].Present() || meta["resourceVersion"].Present() || meta["creationTimestamp"].Present()
	whole := doc.Whole()
	found, _ := custom.Read(doc.Members["apiVersion"].Text(), kind.Name, whole.Raw, whole.Origin(), r.Namespace)
	for i := range found.Resources {
		if resource := &found.Resources[i]; isPlainlyNotAWS(resource, whole.Raw) {
			resource.Flaw = ""
		}
	}
	isJudged := len(found.Workloads) > 0 || slices.ContainsFunc(found.Resources, ConcernsAWS)
	if !applied {
		into.Layer = merge.Proposed
	}
	if !applied && isJudged {
		o := kubeObject{Object: doc, kind: kind, meta: metav1.ObjectMeta{Name: meta["name"].Text(), Namespace: meta["namespace"].Text()}}
		if err := o.checkManifest(); err != nil {
			return err
		}
	}
	if isJudged && meta["name"].Text()+meta["generateName"].Text() == "" {
		return doc.Start.Fault("the " + kind.Name + " has no metadata.name")
	}
	if !isJudged && len(found.NetworkPolicies) == 0 {
		found.Skipped.Objects++
	}
	if carriesUnreadIdentity(kind, whole.Raw, found) {
		unread, _ := r.unread(doc, kind.Name)
		unread.Why = "it names an AWS identity in a field that irsactl does not read"
		// The ServiceAccounts that it runs as or borrows are judged.
		unread.ServiceAccounts = nil
		found.Unread = append(found.Unread, unread)
	}
	into.Objects = *found
	return nil
}

// isPlainlyNotAWS reports whether a resource lacks the word by which, in any version, its kind turns to AWS.
func isPlainlyNotAWS(r *facts.Resource, text []byte) bool {
	lacks := func(word string) bool { return !bytes.Contains(bytes.ToLower(text), []byte(word)) }
	switch {
	case r.Flaw == "":
		return false
	case r.Controller == facts.CertManager:
		return lacks("route53")
	case r.Controller == facts.FluxKustomize:
		return lacks("decryption") || lacks("serviceaccountname")
	}
	return strings.HasSuffix(r.Group, ".toolkit.fluxcd.io") && lacks(`"aws"`)
}

// ConcernsAWS reports whether a resource may have a part in getting a role. A plain claim, or a store for Vault, has none.
func ConcernsAWS(r facts.Resource) bool {
	says := len(r.Requests) + len(r.References) + len(r.TokenAudiences) + len(r.RoleMap) + len(r.Flaw)
	return r.Controller != "" && says > 0
}

// carriesUnreadIdentity reports whether an object names an identity of which its facts show nothing.
func carriesUnreadIdentity(kind kinds.Kind, text []byte, found *facts.Snapshot) bool {
	isRead := func(r facts.Resource) bool { return len(r.Requests)+len(r.TokenAudiences) > 0 || r.Flaw != "" }
	switch {
	// Its patches and substitutions can bind any ServiceAccount that it applies.
	case kind.Controller == facts.FluxKustomize:
		return mention.Identity(text)
	// A role among a program's arguments is its own affair, as it is in a Deployment.
	case kind.IsWorkload():
		return !showsBinding(found) && mention.Binding(text)
	}
	return !slices.ContainsFunc(found.Resources, isRead) && mention.Identity(text)
}

func showsBinding(found *facts.Snapshot) bool {
	setsVariable := func(c facts.Container) bool {
		return slices.ContainsFunc(c.Env, func(v facts.EnvVar) bool { return mention.Binding([]byte(v.Name)) })
	}
	inAccount := slices.ContainsFunc(found.ServiceAccounts, func(a facts.ServiceAccount) bool { return len(a.Annotations)+len(a.Strays) > 0 })
	return inAccount || slices.ContainsFunc(found.Workloads, func(w facts.Workload) bool {
		return w.Flaw != "" || len(w.Strays)+len(w.Template.Strays) > 0 || slices.ContainsFunc(w.Template.Containers, setsVariable)
	})
}

// addACKNamespace keeps the annotations with which a Namespace chooses ACK's role.
func (o *kubeObject) addACKNamespace() {
	if resource, chooses := custom.ACKNamespace(o.meta.Name, o.meta.Annotations, o.Start.Origin()); chooses {
		o.addResource(resource)
	}
}

// addACKRoleMap reads the only ConfigMaps whose values are kept.
func (o *kubeObject) addACKRoleMap() {
	if !slices.Contains(custom.ACKRoleMaps, o.meta.Name) {
		return
	}
	data := map[string]string{}
	for id, role := range o.Members["data"].Members() {
		data[id] = role.Text()
	}
	key := facts.Key{Namespace: o.meta.Namespace, Name: o.meta.Name}
	if resource, isRoleMap := custom.ACKRoleMap(key, data, o.Start.Origin()); isRoleMap {
		o.addResource(resource)
	}
}

func (o *kubeObject) addResource(resource facts.Resource) {
	resource.Proposed = !o.applied
	o.into.Resources = append(o.into.Resources, resource)
}
