package merge

import (
	"testing"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
)

func TestWhichClusterANewOneLeavesToJudge(t *testing.T) {
	const old = "https://oidc.eks.eu-west-1.amazonaws.com/id/AB12"
	created := "https://oidc.eks.eu-west-1.amazonaws.com/id/" + facts.Pending("aws_eks_cluster.this")
	running := func(name string) *facts.Snapshot {
		return &facts.Snapshot{TakenAt: time.Unix(1, 0), Cluster: facts.Cluster{Name: name, Issuer: old}, Associations: []facts.Association{{RoleARN: "x"}}}
	}
	for name, c := range map[string]struct {
		base                    *facts.Snapshot
		given, replaces, trusts string
		want                    string
		leftOut                 bool
	}{
		"the plan alone":                     {trusts: created, want: created},
		"a fixed issuer in a policy":         {trusts: old, want: created},
		"--issuer that nothing names":        {given: old, trusts: created, want: created},
		"--issuer that a policy names":       {given: old, trusts: old, want: old, leftOut: true},
		"--issuer of the one that goes":      {given: old, replaces: old, trusts: old, want: created},
		"a snapshot of the one that goes":    {base: running("green"), replaces: old, trusts: created, want: created},
		"a snapshot of one of the same name": {base: running("green"), trusts: created, want: created},
		"a snapshot of another":              {base: running("blue"), trusts: created, want: old, leftOut: true},
	} {
		t.Run(name, func(t *testing.T) {
			source := SourceOf(Proposed, &facts.Snapshot{Roles: []facts.Role{{ARN: "arn:aws:iam::111122223333:role/api", Trust: c.trusts}}})
			source.Clusters = []ClusterMention{
				{Cluster: facts.Cluster{Name: "green", Issuer: created, Origin: facts.Origin{File: "plan.json"}}, Layer: Proposed, Creation: Creation{Replaces: c.replaces}},
				{Cluster: facts.Cluster{Name: "green"}, Layer: Proposed},
			}
			var in Input
			in.Add(source)
			s, err := in.Over(c.base, Choice{Cluster: facts.Cluster{Issuer: c.given}})
			if err != nil {
				t.Fatal(err)
			}
			if leftOut := len(s.Unread) == 1 && s.Unread[0].NamesIdentity; s.Cluster.Issuer != c.want || leftOut != c.leftOut {
				t.Errorf("got %s, with %v unread", s.Cluster.Issuer, s.Unread)
			}
			if c.base != nil && (s.Before.Cluster.Issuer != old || (len(s.Associations) == 0) != s.Cluster.IsNew()) {
				t.Errorf("it was %s before, and has %d associations", s.Before.Cluster.Issuer, len(s.Associations))
			}
		})
	}
}
