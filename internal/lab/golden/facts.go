package golden

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/collect/files"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/setups"
)

// Saved writes a world as kubectl and the AWS CLI would, and returns the folder.
func Saved(t testing.TB, w *lab.World) string {
	t.Helper()
	folder := t.TempDir()
	Must(t, w.WriteFiles(folder))
	return folder
}

// Facts are what a world's files give.
func Facts(t testing.TB, w *lab.World) *facts.Snapshot {
	t.Helper()
	set, err := files.Read([]string{Saved(t, w)}, nil, files.Options{})
	Must(t, err)
	snapshot, err := set.Over(nil, files.Choice{Cluster: facts.Cluster{Issuer: w.Cluster.Issuer}})
	Must(t, err)
	return snapshot
}

// WholeFacts are a setup's facts as a live run with every permission has them.
func WholeFacts(t testing.TB, w *lab.World) *facts.Snapshot {
	whole := Facts(t, w)
	for _, kind := range []facts.Kind{
		facts.KindServiceAccounts, facts.KindWorkloads, facts.KindPods, facts.KindAgents, facts.KindWebhooks, facts.KindNodes,
		facts.KindResources, facts.KindVolumes, facts.KindAddons, facts.KindFargateProfiles, facts.KindControllers, facts.KindRBAC,
	} {
		whole.Coverage = append(whole.Coverage, facts.Coverage{Kind: kind})
	}
	for _, allowed := range w.Home().Allowed {
		role, action, _ := strings.Cut(allowed, " ")
		whole.Permissions = append(whole.Permissions, facts.Permission{RoleARN: role, Action: action, Resource: setups.ForeignRole, Allowed: true})
	}
	return whole
}

// HideSome drops a third of the items that keep does not hold on to.
func HideSome[T any](random *rand.Rand, items *[]T, keep func(*T) bool) (hid bool) {
	*items = slices.DeleteFunc(slices.Clone(*items), func(item T) bool {
		hide := random.IntN(3) == 0 && (keep == nil || !keep(&item))
		hid = hid || hide
		return hide
	})
	return hid
}
