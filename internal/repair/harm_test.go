package repair_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/irsactl/irsactl/internal/access"
	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/golden"
	"github.com/irsactl/irsactl/internal/lab/setups"
	"github.com/irsactl/irsactl/internal/policy"
	"github.com/irsactl/irsactl/internal/repair"
)

// neighbours are what a script could harm beside payments/api.
var neighbours = []func(*lab.World){
	func(*lab.World) {},
	func(w *lab.World) { golden.AddSibling(w, "node-a") },
	func(w *lab.World) {
		w.AddNode("node-f", map[string]string{"eks.amazonaws.com/compute-type": "fargate"})
		golden.AddSibling(w, "node-f")
	},
	func(w *lab.World) {
		w.AddNode("node-h", map[string]string{"eks.amazonaws.com/compute-type": "hybrid"})
		golden.AddSibling(w, "node-h")
	},
	func(w *lab.World) { w.AddRole(lab.RoleARN("open"), lab.Web("")) },
	func(w *lab.World) { w.AddApp("shop", "cart", setups.APIRole).Run("node-a") },
}

// partOf hides some facts. Their listing then either failed or was never made.
func partOf(random *rand.Rand, whole *facts.Snapshot) *facts.Snapshot {
	part := *whole
	part.Coverage = slices.Clone(whole.Coverage)
	for range random.IntN(3) {
		var kinds []facts.Kind
		switch random.IntN(8) {
		case 0:
			golden.HideSome(random, &part.Pods, nil)
			kinds = []facts.Kind{facts.KindPods, facts.KindAgents, facts.KindControllers}
		case 1:
			part.Pods = slices.DeleteFunc(slices.Clone(part.Pods), func(p facts.Pod) bool { return strings.HasPrefix(p.Name, "sibling") })
			part.Workloads = slices.DeleteFunc(slices.Clone(part.Workloads), func(w facts.Workload) bool { return w.Name == "sibling" })
			kinds = []facts.Kind{facts.KindPods, facts.KindWorkloads}
		case 2:
			part.Roles, kinds = part.Roles[:random.IntN(len(part.Roles)+1)], []facts.Kind{facts.KindRoles}
		case 3:
			part.Providers, kinds = nil, []facts.Kind{facts.KindProviders}
		case 4:
			part.Nodes, kinds = nil, []facts.Kind{facts.KindNodes}
		case 5:
			part.Associations, kinds = nil, []facts.Kind{facts.KindAssociations}
		case 6:
			part.Resources, kinds = nil, []facts.Kind{facts.KindResources, facts.KindVolumes}
		case 7:
			part.TokenRoles, part.RoleBindings, kinds = nil, nil, []facts.Kind{facts.KindRBAC}
		}
		part.Coverage = slices.DeleteFunc(part.Coverage, func(c facts.Coverage) bool { return slices.Contains(kinds, c.Kind) })
		if random.IntN(2) == 0 {
			part.Coverage = append(part.Coverage, facts.Coverage{Kind: kinds[0], Gap: "the call failed"})
		}
	}
	return &part
}

// passesGuards does what require_workloads would.
func passesGuards(w *lab.World, changes []repair.Change) bool {
	for _, change := range changes {
		for _, guard := range change.Guards {
			if guard.Kind == repair.RequireWorkloads && slices.ContainsFunc(w.Objects, func(o client.Object) bool {
				deployment, is := o.(*appsv1.Deployment)
				return is && deployment.Spec.Template.Spec.ServiceAccountName == guard.Args[0] && !slices.Contains(strings.Fields(guard.Args[1]), o.GetName())
			}) {
				return false
			}
		}
	}
	return true
}

func wordAfter(prefix, command string) string {
	if found := regexp.MustCompile(prefix + `'?([^ ']+)`).FindStringSubmatch(command); found != nil {
		return found[1]
	}
	return ""
}

// perform does to a setup what a step's commands would, and returns false where they would fail.
func perform(t *testing.T, w *lab.World, change repair.Change) bool {
	command, account := strings.Join(change.Commands, " "), w.Accounts[change.Account.ID()]
	switch change.Kind {
	case repair.EditTrust, repair.RemoveTrust:
		account.Roles[slices.IndexFunc(account.Roles, func(r *lab.Role) bool { return r.ARN == change.RoleARN })].Trust = string(change.TrustPolicy)
	case repair.CreateProvider:
		account.Providers = append(account.Providers, &lab.Provider{URL: wordAfter("--url https://", command), ClientIDs: []string{wordAfter("--client-id-list ", command)}})
	case repair.AddClientID:
		account.Providers[0].ClientIDs = append(account.Providers[0].ClientIDs, wordAfter("--client-id ", command))
	case repair.CreateRole:
		w.AddRole(change.RoleARN).Trust = wordAfter("--assume-role-policy-document ", command)
		account.Allowed = append(account.Allowed, change.RoleARN+" sts:AssumeRole", change.RoleARN+" sts:TagSession")
	case repair.InstallAgent:
		w.AddAgent("node-a", true)
	case repair.Associate:
		namespace, name := wordAfter("--namespace ", command), wordAfter("--service-account ", command)
		if slices.ContainsFunc(w.Cluster.Associations, func(a *lab.Association) bool { return a.Namespace == namespace && a.ServiceAccount == name }) {
			return false
		}
		w.Cluster.Associate(namespace, name, wordAfter("--role-arn ", command)).TargetRoleARN = wordAfter("--target-role-arn ", command)
	case repair.Annotate, repair.RemoveAnnotation:
		annotations := map[string]string{}
		if role := wordAfter("role-arn=", command); role != "" {
			annotations[lab.RoleAnnotation] = role
		}
		golden.ServiceAccount(w, change.ServiceAccounts[0]).SetAnnotations(annotations)
	case repair.Restart:
		golden.Restart(w, wordAfter("restart deployment/", command))
	case repair.Verify:
	default:
		t.Fatalf("no model of %s", change.Kind)
	}
	return true
}

// standing is which workloads work, and who may assume which role.
type standing struct {
	verdicts map[string]finding.Verdict
	grants   []finding.Grant
}

func standingOf(t *testing.T, w *lab.World) standing {
	known := index.New(golden.WholeFacts(t, w), time.Now())
	report, err := diagnose.Doctor(known, index.Scope{})
	golden.Must(t, err)
	access, err := access.List(known, index.Scope{})
	golden.Must(t, err)
	s := standing{map[string]finding.Verdict{}, slices.Concat(access.Grants, access.Patterns)}
	for _, identity := range report.Identities {
		for _, path := range identity.Chains {
			key := fmt.Sprint(identity.Namespace, "/", path.Workload, path.Resource)
			if was, seen := s.verdicts[key]; !seen || was == finding.OK {
				s.verdicts[key] = path.Verdict
			}
		}
	}
	return s
}

func announces(changes []repair.Change, grant finding.Grant) bool {
	key, role := grant.Namespace+"/"+grant.ServiceAccount, grant.RoleARN[strings.LastIndex(grant.RoleARN, "/")+1:]
	return slices.ContainsFunc(changes, func(c repair.Change) bool {
		isOther := func(other string) bool { return strings.Contains(other, role) }
		return slices.ContainsFunc(c.AlsoAdmits, isOther) || slices.ContainsFunc(c.ServiceAccounts, func(announced string) bool { return policy.Like(key, announced) })
	})
}

// wantNoHarm performs a plan's live steps, and counts them.
func wantNoHarm(t *testing.T, name string, w *lab.World, plan *repair.Plan, performed map[repair.Kind]int) {
	changes := slices.DeleteFunc(plan.Changes, func(c repair.Change) bool { return c.Review })
	if len(changes) == 0 || !passesGuards(w, changes) {
		return
	}
	before := standingOf(t, w)
	for _, change := range changes {
		if performed[change.Kind]++; !perform(t, w, change) {
			break
		}
	}
	after := standingOf(t, w)
	for workload, verdict := range before.verdicts {
		if verdict == finding.OK && after.verdicts[workload] != finding.OK {
			t.Errorf("%s: %s is now %q after %s", name, workload, after.verdicts[workload], summaries(changes))
		}
	}
	for _, grant := range after.grants {
		covers := func(g finding.Grant) bool {
			return g.RoleARN == grant.RoleARN && policy.Like(g.Namespace, grant.Namespace) && policy.Like(g.ServiceAccount, grant.ServiceAccount)
		}
		if !slices.ContainsFunc(before.grants, covers) && !announces(changes, grant) {
			t.Errorf("%s: %+v is not announced by %s", name, grant, summaries(changes))
		}
	}
}

func TestAScriptFromPartOfTheFactsDoesNoHarm(t *testing.T) {
	performed := map[repair.Kind]int{}
	fix := func(part *facts.Snapshot) (*repair.Plan, error) {
		return repair.Fixer{Grants: []string{setups.Who}, Now: time.Now()}.Fix(part)
	}
	migrate := func(part *facts.Snapshot) (*repair.Plan, error) {
		return repair.ToPodIdentity(part, index.Scope{}, time.Now())
	}
	rounds := 2 * len(neighbours)
	for number, s := range golden.Setups() {
		for round := range rounds {
			// A short run gives each setup one neighbour.
			if testing.Short() && round != number%rounds {
				continue
			}
			random := rand.New(rand.NewPCG(uint64(number), uint64(round)))
			w := s.World()
			neighbours[round%len(neighbours)](w)
			// A migration takes two runs: the second removes IRSA.
			for _, command := range []func(*facts.Snapshot) (*repair.Plan, error){fix, migrate, migrate} {
				// An error is a part in which there is nothing to examine.
				if plan, err := command(partOf(random, golden.WholeFacts(t, w))); err == nil {
					wantNoHarm(t, fmt.Sprint(s.Name, ", round ", round), w, plan, performed)
				}
			}
		}
	}
	for _, kind := range []repair.Kind{repair.EditTrust, repair.Associate, repair.Restart, repair.Annotate, repair.RemoveTrust, repair.CreateProvider} {
		if performed[kind] == 0 {
			t.Errorf("no script had a step of the kind %s", kind)
		}
	}
}

func summaries(changes []repair.Change) (all []string) {
	for _, change := range changes {
		all = append(all, fmt.Sprint("\n  ", change.Summary, change.ServiceAccounts, change.AlsoAdmits))
	}
	return all
}
