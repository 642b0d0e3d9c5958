package cloudtrail

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/collect/aws"
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/parallel"
)

// At two calls a second, these keep a look-up in one region to about half a minute.
const (
	MaxSubjects = 20
	MaxPages    = 3
)

// historyDays is how far back LookupEvents reaches.
const historyDays = 90

// Subject is a binding to ask about.
type Subject struct {
	ServiceAccount facts.Key
	RoleARN        string
	Mechanism      assume.Mechanism
}

// Accounts returns the reader of an account, or why there is none.
type Accounts func(facts.Account) (*aws.Client, *aws.Failure)

// query is one look-up, and name what its gap is about.
type query struct {
	account facts.Account
	region  string
	filter  aws.EventFilter
	name    string
}

var origin = facts.Origin{Call: "cloudtrail:LookupEvents"}

// Lookup asks what became of the first MaxSubjects subjects' calls for their roles. It records
// gaps only, and none is essential: CloudTrail is late and omits some refusals, so no event proves nothing.
func Lookup(ctx context.Context, accounts Accounts, cluster facts.Cluster, subjects []Subject, since time.Time) *facts.Snapshot {
	queries, gaps := plan(cluster, subjects)
	if len(queries) > 0 && time.Since(since).Round(time.Hour) > historyDays*24*time.Hour {
		gaps = append(gaps, gap(origin, fmt.Sprintf("CloudTrail answers for the last %d days only; give a trail's older files with -f", historyDays)))
	}
	answers := make([]*facts.Snapshot, len(queries))
	parallel.Each(queries, 8, func(i int, q query) { answers[i] = q.ask(ctx, accounts, cluster, since) })
	var seen tally
	for _, answer := range answers {
		for _, found := range answer.Evidence {
			seen.add(found)
		}
		for _, missed := range answer.Coverage {
			if !slices.Contains(gaps, missed) {
				gaps = append(gaps, missed)
			}
		}
	}
	found := seen.snapshot(origin)
	found.Coverage = append(found.Coverage, gaps...)
	return found
}

func plan(cluster facts.Cluster, subjects []Subject) (queries []query, gaps []facts.Coverage) {
	var asked []Subject
	for _, subject := range subjects {
		if subject.Mechanism != assume.IRSA && subject.Mechanism != assume.PodIdentity || slices.Contains(asked, subject) {
			continue
		}
		if len(asked) == MaxSubjects {
			gaps = append(gaps, gap(origin, fmt.Sprintf("CloudTrail was asked about the first %d bindings only; name fewer targets", MaxSubjects)))
			break
		}
		asked = append(asked, subject)
	}
	add := func(q query) {
		if q.region != "" && !slices.Contains(queries, q) {
			queries = append(queries, q)
		}
	}
	issuerRegion, _, _ := facts.ParseEKSIssuer(cluster.Issuer)
	region := cmp.Or(cluster.Region, issuerRegion)
	if region == "" && len(asked) > 0 {
		gaps = append(gaps, gap(origin, "the cluster's region is not known, so CloudTrail was not asked there; give --region"))
	}
	for _, subject := range asked {
		account := cmp.Or(facts.AccountOf(subject.RoleARN), cluster.Account)
		if subject.Mechanism == assume.PodIdentity {
			if subject.RoleARN != "" {
				add(query{account, region, aws.EventFilter{Key: aws.ByResourceName, Value: subject.RoleARN}, subject.RoleARN})
			}
			// A refusal names neither the role nor the pod.
			add(query{cmp.Or(cluster.Account, account), region, aws.EventFilter{Key: aws.ByEventName, Value: podIdentityCall}, podIdentityCall})
			continue
		}
		filter := aws.EventFilter{Key: aws.ByUsername, Value: subject.ServiceAccount.Subject()}
		add(query{account, region, filter, subject.ServiceAccount.String()})
		// Only this partition has a global endpoint for STS.
		if account.Partition() == "aws" {
			add(query{account, "us-east-1", filter, subject.ServiceAccount.String()})
		}
	}
	return queries, gaps
}

func (q query) ask(ctx context.Context, accounts Accounts, cluster facts.Cluster, since time.Time) *facts.Snapshot {
	var found facts.Snapshot
	more, unreadable := false, false
	reader, failed := accounts(q.account)
	if failed == nil {
		more, failed = reader.In(q.region).Trail().Events(ctx, q.filter, since, MaxPages, func(text string) {
			if !isJSON([]byte(text)) {
				unreadable = true
				return
			}
			seen, bears, err := parse(document.Value{Raw: []byte(text)})
			unreadable = unreadable || err != nil
			if seen.Origin = origin; bears && q.wants(seen, cluster) {
				found.Evidence = append(found.Evidence, seen)
			}
		})
	}
	missed := facts.Coverage{Kind: facts.KindCloudTrail, Account: q.account, Origin: origin}
	switch {
	case failed != nil:
		missed = failed.Gap(missed)
		missed.Essential = false
	case more:
		missed.Name = q.name
		missed.Gap = fmt.Sprintf("only the newest %d pages of CloudTrail events in %s were read; give a shorter --since", MaxPages, q.region)
	case unreadable:
		missed.Name, missed.Gap = q.name, "CloudTrail sent a record that could not be read"
	default:
		return &found
	}
	found.Coverage = append(found.Coverage, missed)
	return &found
}

// wants drops what is another cluster's, since clusters share names and roles, and what another query finds too.
func (q query) wants(e facts.Evidence, cluster facts.Cluster) bool {
	switch {
	case q.filter.Key == aws.ByUsername:
		return e.Action == "sts:"+webIdentityCall && (cluster.Issuer == "" || e.Host == "" || facts.SameIssuer(e.Host, cluster.Issuer))
	case e.Error == facts.AccessDenied, q.filter.Key == aws.ByResourceName && e.Action != "sts:AssumeRole":
		return false
	}
	return cluster.Name == "" || e.Host == "" || e.Host == cluster.Name
}
