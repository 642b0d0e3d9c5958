package quota

import (
	"fmt"
	"testing"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

func TestProviderQuota(t *testing.T) {
	const account = facts.Account("aws:111122223333")
	for _, c := range []struct {
		existing, planned, quota int
		want                     finding.Severity
		room                     bool
	}{
		{79, 0, 0, "", true}, {80, 0, 0, finding.Warning, true}, {100, 0, 0, finding.Warning, false}, {100, 1, 0, finding.Error, false},
		{100, 1, 200, "", true},
		// An account that is past the default has had it raised.
		{101, 1, 0, "", true},
	} {
		s := &facts.Snapshot{Quotas: []facts.Quotas{{Account: account, Providers: c.quota}}}
		for i := range c.existing + c.planned {
			s.Providers = append(s.Providers, facts.Provider{Account: account, URL: fmt.Sprint("oidc.example.test/", i), Planned: i >= c.existing})
		}
		ix := index.New(s, time.Time{})
		fault, found := ProviderQuotaFinding(ix, account)
		if found != (c.want != "") || found && fault.Severity != c.want || Providers(ix, account).HasRoom() != c.room {
			t.Errorf("%+v: got %t, %+v", c, found, fault)
		}
	}
}

func TestFits(t *testing.T) {
	for _, c := range []struct {
		size         int
		raised, want bool
	}{{2048, false, true}, {2049, false, false}, {8192, true, true}, {8193, true, false}} {
		if (Quota{Quota: defaultTrustSize, Raised: c.raised}).Fits(c.size) != c.want {
			t.Errorf("%+v does not hold", c)
		}
	}
}
