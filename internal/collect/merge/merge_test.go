package merge

import (
	"slices"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
)

func over(base *facts.Snapshot, choice Choice, sources ...Source) (*facts.Snapshot, error) {
	var in Input
	for _, source := range sources {
		in.Add(source)
	}
	return in.Over(base, choice)
}

// inAnyOrder lays the sources over base forwards and backwards.
func inAnyOrder(t *testing.T, base *facts.Snapshot, sources []Source, check func(*facts.Snapshot)) {
	t.Helper()
	for range 2 {
		s, err := over(base, Choice{}, sources...)
		if err != nil {
			t.Fatal(err)
		}
		check(s)
		slices.Reverse(sources)
	}
}

var (
	api    = facts.Key{Namespace: "pay", Name: "api"}
	inFile = facts.Origin{File: "f"}
)

func TestTheClusterIsChosen(t *testing.T) {
	described := func(name string) Source {
		return Source{Clusters: []ClusterMention{{Cluster: facts.Cluster{Name: name, Issuer: "https://" + name, Origin: inFile}}}}
	}
	addonIn := func(name string) Source {
		return Source{Facts: []Facts{{Cluster: facts.Cluster{Name: name}, Objects: facts.Snapshot{Addons: []facts.Addon{{Name: "in-" + name}}}}}}
	}
	for _, test := range []struct {
		name    string
		flags   facts.Cluster
		sources []Source
		want    string
	}{
		{"the only one named", facts.Cluster{}, []Source{addonIn("a")}, "a has in-a"},
		{"a description before a name", facts.Cluster{}, []Source{addonIn("a"), addonIn("b"), described("b")}, "b has in-b"},
		{"by its issuer", facts.Cluster{Issuer: "https://a"}, []Source{described("b"), described("a"), addonIn("a"), addonIn("b")}, "a has in-a"},
		{"two", facts.Cluster{}, []Source{described("a"), described("b")}, "the input is about more than one cluster: a and b"},
		{"none that fits", facts.Cluster{Name: "c"}, []Source{described("a")}, "f describes a, which is not the cluster that --cluster, --region or --issuer names"},
	} {
		var got string
		if s, err := over(nil, Choice{Cluster: test.flags}, test.sources...); err != nil {
			got = err.Error()
		} else {
			got = s.Cluster.Name
			for _, addon := range s.Addons {
				got += " has " + addon.Name
			}
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func accountWith(layer Layer, annotations map[string]string) Source {
	account := facts.ServiceAccount{Key: api, Annotations: annotations, Proposed: layer == Proposed, Origin: inFile}
	return SourceOf(layer, &facts.Snapshot{ServiceAccounts: []facts.ServiceAccount{account}})
}

func bound(layer Layer, role string) Source {
	return accountWith(layer, map[string]string{facts.RoleAnnotation: role})
}

func TestTheDefaultAccountHasTheBestEvidence(t *testing.T) {
	one, two := facts.NewAccount("aws", "111111111111"), facts.NewAccount("aws", "222222222222")
	names := func(account facts.Account, evidence Evidence) Source {
		return Source{Accounts: []AccountMention{{account, evidence}}}
	}
	annotated := bound(Proposed, one.IAMARN("role/r"))
	for _, test := range []struct {
		name    string
		cluster facts.Account
		sources []Source
		want    facts.Account
	}{
		{"the cluster's", one, []Source{names(two, DescribedByAWS)}, one},
		{"an annotation's", "", []Source{annotated}, one},
		{"a plan's before an annotation's", "", []Source{annotated, names(two, NamedByPlan)}, two},
		{"AWS's before a plan's", "", []Source{names(one, NamedByPlan), names(two, DescribedByAWS)}, two},
		{"none if the best disagree", "", []Source{annotated, names(one, DescribedByAWS), names(two, DescribedByAWS)}, ""},
	} {
		given := facts.Account("never given")
		deferred := Source{Deferred: func(d DefaultAccount, _ facts.Cluster) []Facts {
			given = d.Account
			return nil
		}}
		s, err := over(nil, Choice{Cluster: facts.Cluster{Account: test.cluster}}, append(test.sources, deferred)...)
		if err != nil || s.Cluster.Account != test.want || given != test.want {
			t.Errorf("%s: got %q, %v", test.name, given, err)
		}
	}
}

func TestTheHigherLayerWins(t *testing.T) {
	inAnyOrder(t, nil, []Source{bound(Recorded, "state"), bound(Observed, "saved"), bound(Proposed, "new")}, func(s *facts.Snapshot) {
		is, was := s.ServiceAccounts[0].Annotations, s.Before.ServiceAccounts[0].Annotations
		if len(s.ServiceAccounts) != 1 || is[facts.RoleAnnotation] != "new" || was[facts.RoleAnnotation] != "saved" {
			t.Errorf("it is %v, and was %v", is, was)
		}
	})
}

func store(layer Layer, role string, line int) Source {
	hops := []facts.Hop{{RoleARN: role, Field: facts.Field{Line: line}}}
	resource := facts.Resource{Key: api, Kind: "SecretStore", Group: "g.io", Requests: []facts.CredentialRequest{{Hops: hops}}, Origin: inFile}
	return SourceOf(layer, &facts.Snapshot{Resources: []facts.Resource{resource}})
}

func TestTwoOfOneLayerMustAgree(t *testing.T) {
	for want, sources := range map[string][]Source{
		"f and f describe service account pay/api differently":  {bound(Proposed, "a"), bound(Proposed, "b")},
		"f and f describe SecretStore.g.io pay/api differently": {store(Proposed, "a", 1), store(Proposed, "b", 1)},
	} {
		if _, err := over(nil, Choice{}, sources...); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	inAnyOrder(t, nil, []Source{store(Proposed, "a", 1), store(Proposed, "a", 9), store(Observed, "old", 1)}, func(s *facts.Snapshot) {
		if len(s.Resources) != 1 || s.Resources[0].Requests[0].Hops[0].RoleARN != "a" || len(s.Before.Resources) != 1 {
			t.Errorf("got %+v", s)
		}
	})
}

func TestRBACAndClaimsAreJoined(t *testing.T) {
	version := func(name string) Source {
		claim := facts.Resource{Key: api, Kind: "PersistentVolumeClaim", References: []facts.Reference{{Ref: facts.Ref{Name: name}}}}
		return SourceOf(Proposed, &facts.Snapshot{
			TokenRoles:   []facts.TokenRole{{Key: api, Mints: []string{name}}},
			RoleBindings: []facts.RoleBinding{{Key: api, Subjects: []string{name}}},
			Resources:    []facts.Resource{claim},
		})
	}
	inAnyOrder(t, nil, []Source{version("a"), version("b")}, func(s *facts.Snapshot) {
		both := []string{"a", "b"}
		if !slices.Equal(s.TokenRoles[0].Mints, both) || !slices.Equal(s.RoleBindings[0].Subjects, both) || len(s.Resources[0].References) != 2 {
			t.Errorf("got %+v", s)
		}
	})
}

func TestAGeneratedAccountMeetsARealOne(t *testing.T) {
	generated := func(layer Layer, role string) Source {
		source := bound(layer, role)
		account := &source.Facts[0].Objects.ServiceAccounts[0]
		account.GeneratedBy = facts.Ref{Kind: "Cluster", Name: "api"}
		if role == "" {
			account.Annotations = nil
		}
		return source
	}
	for _, test := range []struct {
		name    string
		sources []Source
		want    string
	}{
		{"of its own layer", []Source{generated(Proposed, "generated"), bound(Proposed, "real")}, "real"},
		{"of a higher layer", []Source{generated(Observed, "generated"), bound(Proposed, "real")}, "real"},
		{"when both are applied", []Source{generated(Observed, "generated"), bound(Recorded, "real")}, "real"},
		{"that it would annotate", []Source{generated(Proposed, "generated"), bound(Observed, "real")}, "generated"},
		{"that it would leave alone", []Source{generated(Proposed, ""), bound(Observed, "real")}, "real"},
	} {
		inAnyOrder(t, nil, test.sources, func(s *facts.Snapshot) {
			if len(s.ServiceAccounts) != 1 || s.ServiceAccounts[0].Annotations[facts.RoleAnnotation] != test.want {
				t.Errorf("%s: got %+v", test.name, s.ServiceAccounts)
			}
		})
	}
}

func workloadNames(s *facts.Snapshot) (names []string) {
	for _, w := range s.Workloads {
		names = append(names, w.Group+"/"+w.Name+"/"+w.Part)
	}
	return names
}

func TestACustomWorkloadIsReplacedWhole(t *testing.T) {
	part := func(group, name string) facts.Workload {
		return facts.Workload{Key: api, Kind: facts.StatefulSet, Group: group, Part: name}
	}
	extended, builtIn := part("g.io", "a"), part("", "")
	base := &facts.Snapshot{
		Workloads:       []facts.Workload{builtIn, extended, part("g.io", "b")},
		Pods:            []facts.Pod{{Key: facts.Key{Namespace: "pay", Name: "c"}, Owner: extended.Ref()}, {Key: api, Owner: builtIn.Ref()}},
		ServiceAccounts: []facts.ServiceAccount{{Key: api, GeneratedBy: extended.Ref()}},
	}
	change := &facts.Snapshot{Workloads: []facts.Workload{extended, part("g.io", "c")}}
	inAnyOrder(t, base, []Source{SourceOf(Proposed, change)}, func(s *facts.Snapshot) {
		if got := workloadNames(s); !slices.Equal(got, []string{"/api/", "g.io/api/a", "g.io/api/c"}) {
			t.Errorf("got %v", got)
		}
		if len(s.Pods) != 1 || s.Pods[0].Owner != builtIn.Ref() || len(s.ServiceAccounts) != 0 || len(s.Before.Workloads) != 3 {
			t.Errorf("got %+v", s)
		}
	})
}

func TestThePartsOfAGeneratedNameStayTogether(t *testing.T) {
	part := func(line int, name string) facts.Workload {
		return facts.Workload{Key: api, Group: "g.io", Part: name, NameGenerated: true, Origin: facts.Origin{Line: line}}
	}
	workloads := []facts.Workload{part(1, "a"), part(5, "a"), part(5, "b"), part(5, "a")}
	inAnyOrder(t, nil, []Source{SourceOf(Proposed, &facts.Snapshot{Workloads: workloads})}, func(s *facts.Snapshot) {
		if got := workloadNames(s); !slices.Equal(got, []string{"g.io/api/a", "g.io/api2/a", "g.io/api2/b", "g.io/api3/a"}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestAPodThatHasSinceFinishedIsNotRunning(t *testing.T) {
	pods := []facts.Pod{{Key: api}}
	inAnyOrder(t, &facts.Snapshot{Pods: pods}, []Source{SourceOf(Observed, &facts.Snapshot{FinishedPods: pods})}, func(s *facts.Snapshot) {
		if len(s.Pods) != 0 || len(s.FinishedPods) != 1 {
			t.Errorf("got %+v", s)
		}
	})
}
