package finding

import (
	"reflect"
	"testing"
)

func TestMerge(t *testing.T) {
	cluster := func(verdict Verdict, findings ...Finding) *Report {
		r := &Report{Identities: []Identity{{Verdict: verdict}}, Findings: findings, Unchecked: []Unchecked{{What: "the SDK", Everywhere: true}}}
		r.Summary.Unbound = 2
		r.Finish()
		return r
	}
	rows := []ClusterRow{{Context: "a"}, {Context: "b"}, {Context: "c", Error: "no route"}}
	fleet := Merge(rows, []*Report{cluster(OK), cluster(Broken, Finding{Check: TrustDenied}), nil})
	if want := (Summary{OK: 1, Broken: 1, Unbound: 4, Incomplete: true}); !reflect.DeepEqual(fleet.Summary, want) {
		t.Errorf("got %+v", fleet.Summary)
	}
	if fleet.Findings[0].Context != "b" || fleet.Clusters[1].Broken != 1 || !fleet.Clusters[2].Incomplete {
		t.Errorf("got %+v and %+v", fleet.Findings, fleet.Clusters)
	}
	if len(fleet.Unchecked) != 2 || fleet.Unchecked[1].Why != "no route" {
		t.Errorf("want the common entry once and the lost cluster, got %+v", fleet.Unchecked)
	}
}
