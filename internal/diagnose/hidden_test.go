package diagnose_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/lab/golden"
)

// okButUnchecked are the exceptions: a fault that, once hidden, leaves an ok and this entry under "Not checked".
var okButUnchecked = map[string]string{
	"issuer may not mint":              "the right to mint a token",
	"secrets volume gets no token":     "a volume's token",
	"egress to the agent under Cilium": "egress to the Pod Identity agent",
}

func leavesUnchecked(report *finding.Report, what string) bool {
	return slices.ContainsFunc(report.Unchecked, func(u finding.Unchecked) bool { return u.What == what })
}

// A verdict is about the bindings and pods that were seen, so those stay. Of the
// rest, whatever is hidden takes its listing's claim to be complete with it.
func TestHidingAFactNeverFlipsAVerdict(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, s := range golden.Setups() {
		whole := golden.WholeFacts(t, s.World())
		before, err := diagnose.Doctor(index.New(whole, time.Now()), index.Scope{})
		golden.Must(t, err)
		for range 100 {
			part := *whole
			hidden := map[facts.Kind]bool{
				facts.KindRoles:     golden.HideSome(random, &part.Roles, nil),
				facts.KindProviders: golden.HideSome(random, &part.Providers, nil),
				facts.KindNodes:     golden.HideSome(random, &part.Nodes, nil),
				facts.KindWebhooks:  golden.HideSome(random, &part.Webhooks, nil),
				facts.KindQuotas:    golden.HideSome(random, &part.Quotas, nil),
				facts.KindAgents:    golden.HideSome(random, &part.Pods, func(p *facts.Pod) bool { return !p.Spec.IsAgent() }),
				facts.KindWorkloads: golden.HideSome(random, &part.Workloads, func(*facts.Workload) bool { return len(whole.Pods) < 2 }),
			}
			hideControllers(random, &part, hidden)
			part.Coverage = slices.DeleteFunc(slices.Clone(part.Coverage), func(c facts.Coverage) bool { return hidden[c.Kind] || random.IntN(4) == 0 })
			if random.IntN(3) == 0 {
				part.Cluster = facts.Cluster{}
			}
			part.Associations, part.Providers = slices.Clone(part.Associations), slices.Clone(part.Providers)
			if len(part.Associations) > 0 && random.IntN(4) == 0 {
				part.Associations[0] = facts.Association{Key: part.Associations[0].Key}
			}
			if len(part.Providers) > 0 && random.IntN(4) == 0 {
				part.Providers[0].Described, part.Providers[0].ClientIDs = false, nil
			}
			after, err := diagnose.Doctor(index.New(&part, time.Now()), index.Scope{})
			golden.Must(t, err)
			flip := flipped(before, after)
			if excuse, has := okButUnchecked[s.Name]; has && strings.HasSuffix(flip, "to ok") && leavesUnchecked(after, excuse) {
				continue
			}
			if flip != "" {
				t.Errorf("%s: %s with %v hidden and the cluster %+v\n%+v", s.Name, flip, hidden, part.Cluster.Name, after.Unchecked)
				break
			}
		}
	}
}

func hideControllers(random *rand.Rand, part *facts.Snapshot, hidden map[facts.Kind]bool) {
	hidden[facts.KindResources] = golden.HideSome(random, &part.Resources, nil)
	hidden[facts.KindVolumes] = hidden[facts.KindResources]
	hidRoles := golden.HideSome(random, &part.TokenRoles, nil)
	hidden[facts.KindRBAC] = golden.HideSome(random, &part.RoleBindings, nil) || hidRoles
	isController := func(p facts.Pod) bool { return p.Spec.Controller != nil }
	if slices.ContainsFunc(part.Pods, isController) && random.IntN(3) == 0 {
		part.Pods = slices.DeleteFunc(slices.Clone(part.Pods), isController)
		golden.HideSome(random, &part.Workloads, func(w *facts.Workload) bool { return w.Template.Controller == nil })
		hidden[facts.KindControllers], hidden[facts.KindPods], hidden[facts.KindWorkloads] = true, true, true
	}
}

// flipped names a verdict that went from one certain answer to another. What a hidden
// resource asked for goes with it, so its chains are compared one by one.
func flipped(before, after *finding.Report) string {
	was := verdicts(before)
	for name, is := range verdicts(after) {
		if was[name] != "" && is != was[name] && is != finding.Unknown {
			return fmt.Sprintf("%s went from %s to %s", name, was[name], is)
		}
	}
	return ""
}

func verdicts(report *finding.Report) map[string]finding.Verdict {
	all := map[string]finding.Verdict{}
	for _, identity := range report.Identities {
		for _, path := range identity.Chains {
			name := strings.TrimSpace(identity.Key().String() + " " + path.Resource)
			all[name] = finding.Worse(all[name], path.Verdict)
		}
	}
	return all
}
