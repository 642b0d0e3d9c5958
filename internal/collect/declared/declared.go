// Package declared reads the IAM and EKS resources that ACK and Crossplane make from Kubernetes objects.
package declared

import (
	"bytes"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/given"
	"github.com/irsactl/irsactl/internal/collect/manifest"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

// Reader reads the resources. What only stands around them, it also hands to Manifests.
type Reader struct{ Manifests manifest.Reader }

func groupAndKind(doc document.Object) (group, kind string) {
	group, _ = kinds.SplitAPIVersion(doc.Members["apiVersion"].Text())
	return group, doc.Members["kind"].Text()
}

// Recognises knows the resources, what chooses their account, and whatever may be a claim.
func Recognises(doc document.Object) bool {
	group, kind := groupAndKind(doc)
	if kind == "Namespace" {
		return bytes.Contains(doc.Members["metadata"].Raw, []byte(ack.groups+"/"))
	}
	if !strings.Contains(group, ".") || isOfOtherProject(group) || doc.HadItems || !doc.Members["metadata"].Is('{') {
		return false
	}
	if dialectOf(group, kind) != nil || group == compositionGroup || isRoleSelector(group, kind) {
		return true
	}
	_, isKnown := kinds.Find(group, kind)
	return !isKnown && !isSaved(doc.Members["metadata"].Members())
}

// isOfOtherProject knows the common groups in which nobody defines a claim.
func isOfOtherProject(group string) bool {
	return slices.ContainsFunc([]string{"k8s.io", "fluxcd.io", "argoproj.io"}, func(domain string) bool { return strings.HasSuffix(group, domain) })
}

func isRoleSelector(group, kind string) bool { return group == ack.groups && kind == "IAMRoleSelector" }

func isSaved(meta document.Members) bool {
	return meta["uid"].Present() || meta["resourceVersion"].Present()
}

// Waits leaves out a document that is faulty as a manifest, so that its file is told at once. It also
// leaves out one whose ServiceAccounts take their namespace from the file, as in what `helm get` prints.
func (r Reader) Waits(doc document.Object) bool {
	source, err := r.Manifests.Read(doc)
	if err != nil {
		return false
	}
	takesNamespace := r.Manifests.Namespace != "" && !doc.Members["metadata"].Get("namespace").Present()
	namesAccounts := slices.ContainsFunc(source.Facts[0].Objects.Unread, func(u facts.Unread) bool { return len(u.ServiceAccounts) > 0 })
	group, kind := groupAndKind(doc)
	return !takesNamespace || !namesAccounts || dialectOf(group, kind) != nil || group == compositionGroup || pairsAccountWithPolicy(doc)
}

// Finish reads the documents together, since they refer to one another.
func (r Reader) Finish(docs []document.Object, _ *given.Files) ([]merge.Source, error) {
	all := newSet()
	var around []document.Object
	for _, doc := range docs {
		if d := dialectOf(groupAndKind(doc)); d != nil {
			all.add(newResource(doc, d, r.Manifests.Namespace))
		} else {
			all.noteAccountChoice(doc)
			around = append(around, doc)
		}
	}
	sources, err := r.readAround(around)
	if len(all.resources) > 0 {
		all.learnAccounts()
		sources = append(sources, merge.Source{Accounts: all.named, Clusters: all.clusterMentions(), Deferred: all.factsIn})
	}
	return sources, err
}

// reading is a set's resources in one account and cluster.
type reading struct {
	*set
	account merge.DefaultAccount
	chosen  facts.Cluster
}

func (s *set) factsIn(account merge.DefaultAccount, chosen facts.Cluster) []merge.Facts {
	in := reading{s, account, chosen}
	proposed, recorded := merge.Facts{Layer: merge.Proposed}, merge.Facts{Layer: merge.Recorded}
	for _, r := range s.resources {
		if r.saved {
			in.convert(r, &recorded)
		} else {
			in.convert(r, &proposed)
		}
	}
	return []merge.Facts{recorded, proposed}
}

func (in reading) convert(r *resource, into *merge.Facts) {
	switch {
	case r.kind == clusterKind:
		into.Objects.Skipped.Objects++
	case r.observeOnly && !r.observed.Is('{'):
		if r.kind == associationKind || r.kind == addonKind {
			r.leaveUnread("it only observes what exists; save it from the cluster with its status, or run with --live", &into.Objects)
		}
	case r.kind == roleKind:
		in.role(r, into)
	case r.kind == providerKind:
		in.provider(r, &into.Objects)
	case r.kind == policyKind:
		into.Objects.ManagedPolicies = append(into.Objects.ManagedPolicies, in.managedPolicy(r))
	case slices.Contains([]string{inlineKind, attachmentKind}, r.kind):
		into.PolicyEdits = append(into.PolicyEdits, in.policyEdit(r))
	default:
		in.clusterPart(r, &into.Objects)
	}
}
