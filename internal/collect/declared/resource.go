package declared

import (
	"cmp"
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

// resource is one object of ACK's or Crossplane's.
type resource struct {
	facts.Key
	*dialect
	kind, apiVersion string
	at               document.Value
	// fields are what it asks of AWS, and observed what a Crossplane status shows of them.
	fields   document.Members
	observed document.Value
	labels   map[string]string
	// externalName is Crossplane's name for it in AWS, and owner the composite that made it.
	externalName, owner string
	// arn is that of its status, and config the providerConfig, unless it is the default one.
	arn, config string
	// failed marks one whose status shows that nothing was made.
	saved, observeOnly, failed bool
}

func newResource(doc document.Object, d *dialect, defaultNamespace string) *resource {
	meta, spec, status := doc.Members["metadata"].Members(), doc.Members["spec"].Members(), doc.Members["status"]
	annotations := meta["annotations"].Members()
	r := &resource{
		dialect: d, kind: doc.Members["kind"].Text(), apiVersion: doc.Members["apiVersion"].Text(), at: doc.Start,
		labels: textMap(meta["labels"]), saved: isSaved(meta), externalName: text(annotations["crossplane.io/external-name"]),
	}
	r.Name = text(meta["name"])
	// What `crossplane render` prints has only the start of a name.
	if r.Name == "" {
		r.Name = text(meta["generateName"]) + facts.Pending(text(meta["generateName"])+text(annotations["crossplane.io/composition-resource-name"]))
	}
	if d.namespaced {
		r.Namespace = cmp.Or(text(meta["namespace"]), defaultNamespace)
	}
	for _, owner := range meta["ownerReferences"].Items() {
		if owner.Get("controller").Is('t') {
			r.owner = owner.Get("kind").Text() + "/" + owner.Get("name").Text()
		}
	}
	if d.isACK {
		r.fields, r.arn = spec, text(status.Get("ackResourceMetadata", "arn"))
		r.observeOnly = annotations[ack.groups+"/read-only"].Text() == "true"
	} else {
		r.readCrossplane(spec, status.Get("atProvider"))
	}
	r.failed = r.saved && r.arn == "" && len(status.Get("conditions").Items()) > 0
	return r
}

func (r *resource) readCrossplane(spec document.Members, atProvider document.Value) {
	r.fields = spec["initProvider"].Members()
	maps.Copy(r.fields, spec["forProvider"].Members())
	if r.arn = text(either(atProvider.Get("arn"), atProvider.Get("associationArn"))); r.arn != "" || len(atProvider.Members()) > 0 {
		r.observed = atProvider
	}
	policies := texts(spec["managementPolicies"])
	r.observeOnly = len(policies) > 0 && !slices.ContainsFunc(policies, func(p string) bool { return p == "*" || p == "Create" || p == "Update" }) ||
		spec["managementPolicy"].Text() == "ObserveOnly"
	if r.observeOnly {
		r.fields = document.Members{"region": r.fields["region"]}
	}
	// What AWS has counts before what was asked for.
	if r.saved || r.observeOnly {
		maps.Copy(r.fields, r.observed.Members())
	}
	if name := text(spec["providerConfigRef"].Get("name")); name != "default" {
		r.config = name
	}
}

func either(first, second document.Value) document.Value {
	if first.Present() {
		return first
	}
	return second
}

// awsName is its name in AWS.
func (r *resource) awsName() string {
	switch {
	case r.isACK:
		return cmp.Or(text(r.fields["name"]), facts.AfterApply+r.Name)
	case r.kind == policyKind:
		return cmp.Or(text(r.fields["name"]), r.externalName, r.Name)
	}
	return cmp.Or(r.externalName, r.Name)
}

// origin is that of the first of the fields that it has.
func (r *resource) origin(names ...string) facts.Origin {
	for _, name := range names {
		if r.fields[name].Present() {
			return r.fields[name].Origin()
		}
	}
	return r.at.Origin()
}

func (r *resource) leaveUnread(why string, into *facts.Snapshot) {
	into.Unread = append(into.Unread, facts.Unread{
		What: r.kind, Why: why, Object: convert.RefOf(r.apiVersion, r.kind, r.Name), Namespace: r.Namespace, NamesIdentity: true, Origin: r.at.Origin(),
	})
}

func text(value document.Value) string { return secret.Redact(value.Text()) }

func texts(list document.Value) []string {
	var all []string
	for _, item := range list.Items() {
		all = append(all, text(item))
	}
	return all
}

func textMap(value document.Value) map[string]string {
	all := map[string]string{}
	for key, member := range value.Members() {
		all[secret.Redact(key)] = text(member)
	}
	return all
}
