package kube

import (
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

const (
	warnings       = "type=Warning"
	mostEventPages = 20
)

var (
	events           = resource{prefix: "/api/v1", name: "events"}
	errTooManyEvents = errors.New("there are more warnings than are read; give -n")
)

// Events reads the warnings of a namespace, or of the cluster.
func (r *Reading) Events(namespace string, since time.Time) {
	r.setAsideListed(namespace, func(namespace string) (*facts.Snapshot, []facts.Coverage, error) {
		return r.events(query{namespace: namespace, fields: warnings}, facts.Coverage{Kind: facts.KindEvents, Namespace: namespace}, since)
	})
}

func (r *Reading) events(q query, record facts.Coverage, since time.Time) (*facts.Snapshot, []facts.Coverage, error) {
	ctx, cancel := r.briefly()
	defer cancel()
	pages := 0
	found, err := paged(ctx, r.client, events, q, func(result rest.Result, into *facts.Snapshot) (string, error) {
		if pages++; pages > mostEventPages {
			return "", errTooManyEvents
		}
		var page corev1.EventList
		err := result.Into(&page)
		for i := range page.Items {
			into.Evidence = append(into.Evidence, convert.Event(&page.Items[i], facts.Origin{Call: "list events"})...)
		}
		return page.Continue, err
	})
	found.Evidence = slices.DeleteFunc(found.Evidence, func(e facts.Evidence) bool { return !e.Time.IsZero() && e.Time.Before(since) })
	records := []facts.Coverage{outcome(record, "list events", err)}

	// An ExternalSecret's failure is its store's, and secrets are otherwise seldom read.
	secrets, _ := kinds.Find(kinds.ESOGroup, "ExternalSecret")
	failed := map[facts.Key]bool{}
	for i := range found.Evidence {
		if e := &found.Evidence[i]; e.Object == secrets.Ref(e.Object.Name) {
			failed[facts.Key{Namespace: e.Namespace, Name: e.Object.Name}] = true
		}
	}
	if len(failed) > 0 {
		listed, err := r.listServed(ctx, secrets, q.namespace)
		found.Resources = slices.DeleteFunc(listed.Resources, func(secret facts.Resource) bool { return !failed[secret.Key] })
		if record.Name = secrets.Resource(); err != nil {
			records = append(records, outcome(record, "list "+record.Name, err))
		}
	}
	return found, records, err
}

// FollowEvents starts, in reads, on what is told of the resources read so far outside the namespace's own events.
func (r *Reading) FollowEvents(namespace string, since time.Time, reads *sync.WaitGroup) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if namespace != "" && len(r.everywhere) > 0 {
		q := query{fields: warnings + ",involvedObject.kind!=" + facts.PodKind}
		reads.Go(func() {
			found, records, _ := r.events(q, facts.Coverage{Kind: facts.KindEvents, Name: string(facts.KindResources)}, since)
			r.setAside(found, records...)
		})
	}
	isIssuer := func(resource facts.Resource) bool {
		return resource.Controller == facts.CertManager && asksForRole(&resource)
	}
	if !slices.ContainsFunc(r.found.Resources, isIssuer) {
		return
	}
	if r.everywhere[facts.CertManager] {
		namespace = ""
	}
	reads.Go(func() {
		ctx, cancel := r.briefly()
		defer cancel()
		found, err := r.listServed(ctx, kinds.Challenge, namespace)
		record := facts.Coverage{Kind: facts.KindEvents, Namespace: namespace, Name: kinds.Challenge.Resource()}
		r.setAside(found, outcome(record, "list "+record.Name, err))
	})
}
