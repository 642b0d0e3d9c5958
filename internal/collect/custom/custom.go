// Package custom turns custom workloads, controllers' resources and the objects
// around them into facts. It reads plain JSON, for live and file input alike.
package custom

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
	"github.com/irsactl/irsactl/internal/secret"
)

// controllerReaders fill in what a resource asks of its controller.
var controllerReaders = map[facts.Controller]func(*object, *facts.Resource){
	facts.ExternalSecrets: readExternalSecrets,
	facts.CertManager:     readIssuer,
	facts.KEDA:            readKEDA,
	facts.SecretsStoreCSI: readSecretProviderClass,
	facts.FluxSource:      readFluxSource,
	facts.FluxImage:       readFluxSource,
	facts.FluxKustomize:   readKustomization,
	facts.Crossplane:      readProviderConfig,
	facts.ACK:             readRoleSelector,
}

// builtInReaders read the built-in kinds of which only some objects bear on an identity.
var builtInReaders = map[string]func(*object, *facts.Snapshot){
	"CSIDriver":             readCSIDriver,
	"PersistentVolume":      readPersistentVolume,
	"PersistentVolumeClaim": readClaim,
	kinds.NetworkPolicy:     readNetworkPolicy,
	"Role":                  readTokenRole,
	"ClusterRole":           readTokenRole,
	"RoleBinding":           readRoleBinding,
	"ClusterRoleBinding":    readRoleBinding,
}

// object is the one being read.
type object struct {
	facts.Key
	kind     kinds.Kind
	root     value
	origin   facts.Origin
	proposed bool
	// flaw is the first reason that it cannot be judged.
	flaw string

	source []byte
	// split has the children of each map and list that was looked into, by its offset.
	split map[int][]member
	// counted is how far lineAt has come, with the line breaks before that.
	counted, breaks int
}

func find(apiVersion, kind string) (kinds.Kind, bool) {
	group, _ := kinds.SplitAPIVersion(apiVersion)
	if row, isPolicy := kinds.FindPolicy(group, kind); isPolicy {
		return row, true
	}
	row, known := kinds.Find(group, kind)
	return row, known && (!row.IsBuiltIn() || builtInReaders[kind] != nil)
}

// Reads reports whether Read takes objects of the kind.
func Reads(apiVersion, kind string) bool {
	_, reads := find(apiVersion, kind)
	return reads
}

// Read converts one object, whose first line is at.Line. It returns false for a
// kind that it does not read, and no facts for, say, a volume of another driver.
func Read(apiVersion, kind string, source []byte, at facts.Origin, defaultNamespace string) (*facts.Snapshot, bool) {
	row, reads := find(apiVersion, kind)
	if !reads {
		return nil, false
	}
	o := &object{kind: row, origin: at, source: source, split: map[int][]member{}}
	o.root = value{in: o, raw: source}
	if _, version := kinds.SplitAPIVersion(apiVersion); !slices.Contains(row.Versions, version) {
		o.flaw = fmt.Sprintf("irsactl does not know the version %s", secret.Redact(apiVersion))
	}
	o.readMetadata(defaultNamespace)

	found := &facts.Snapshot{}
	if row.IsBuiltIn() {
		builtInReaders[kind](o, found)
		return found, true
	}
	if _, isPolicy := kinds.FindPolicy(row.Group, kind); isPolicy {
		readOtherPolicy(o, found)
	}
	if row.IsWorkload() {
		readWorkload(o, found)
	}
	if row.IsResource() {
		resource := o.resource()
		controllerReaders[row.Controller](o, &resource)
		o.add(resource, found)
	}
	return found, true
}

func (o *object) readMetadata(defaultNamespace string) {
	meta := o.root.key("metadata")
	o.Name = meta.key("name").or(meta.key("generateName")).verbatim()
	if o.Name == "" {
		meta.key("name").mustBe("set")
	}
	if !o.kind.ClusterScoped {
		o.Namespace = cmp.Or(meta.key("namespace").verbatim(), defaultNamespace)
	}
	applied := meta.key("uid").or(meta.key("resourceVersion")).or(meta.key("creationTimestamp")).present()
	o.proposed = o.origin.File != "" && !applied
}

func (o *object) spec() value { return o.root.key("spec") }

func (o *object) lineAt(offset int) int {
	if o.origin.Line == 0 {
		return 0
	}
	if offset >= o.counted {
		o.breaks += bytes.Count(o.source[o.counted:offset], []byte{'\n'})
	} else {
		o.breaks -= bytes.Count(o.source[offset:o.counted], []byte{'\n'})
	}
	o.counted = offset
	return o.origin.Line + o.breaks
}

func (o *object) resource() facts.Resource {
	return facts.Resource{
		Key: o.Key, Kind: o.kind.Name, Group: o.kind.Ref(o.Name).Group, ClusterScoped: o.kind.ClusterScoped,
		Controller: o.kind.Controller, Proposed: o.proposed, Origin: o.origin,
	}
}

// add keeps no request of a flawed resource, since what was read of it may be wrong.
func (o *object) add(resource facts.Resource, into *facts.Snapshot) {
	if o.flaw != "" {
		resource.Flaw = o.flaw
		resource.Requests = nil
	}
	into.Resources = append(into.Resources, resource)
}

func hop(role value) facts.Hop { return facts.Hop{RoleARN: role.text(), Field: role.field()} }

// hopIfSet is no hop or one.
func hopIfSet(role value) []facts.Hop {
	if role.verbatim() == "" {
		return nil
	}
	return []facts.Hop{hop(role)}
}

// sessionTags reads a list of keys and values.
func sessionTags(list value) map[string]string {
	items := list.items()
	if len(items) == 0 {
		return nil
	}
	tags := map[string]string{}
	for _, tag := range items {
		tags[tag.key("key").required()] = tag.key("value").text()
	}
	return tags
}

func request(source facts.CredentialSource, setting value) facts.CredentialRequest {
	return facts.CredentialRequest{Source: source, Setting: setting.field()}
}

// mintedRequest reads a serviceAccountRef.
func mintedRequest(ref value) facts.CredentialRequest {
	minted := request(facts.FromMintedToken, ref)
	minted.ServiceAccount = facts.Key{Namespace: ref.key("namespace").text(), Name: ref.key("name").required()}
	minted.Audiences = ref.key("audiences").texts()
	return minted
}
