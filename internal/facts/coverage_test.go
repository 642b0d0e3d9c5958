package facts

import "testing"

func TestDiscoveryDoesNotVouchForADeniedList(t *testing.T) {
	index := IndexCoverage([]Coverage{
		{Kind: KindResources},
		{Kind: KindResources, Name: "issuers", Gap: "denied"},
		{Kind: KindResources, Namespace: "mine", Name: "issuers"},
	})
	for scope, want := range map[Scope]bool{
		{Kind: KindResources, Name: "issuers"}:                     false,
		{Kind: KindResources, Namespace: "other", Name: "issuers"}: false,
		{Kind: KindResources, Namespace: "mine", Name: "issuers"}:  true,
		{Kind: KindResources, Namespace: "other", Name: "buckets"}: true,
	} {
		if record, got := index.Covers(scope); got != want || (record.Gap == "") != want {
			t.Errorf("%+v: got %t with %+v", scope, got, record)
		}
	}
}
