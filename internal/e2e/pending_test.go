package e2e

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/setups"
	"github.com/irsactl/irsactl/internal/repair"
)

// asIfPlanned puts Pending names in place of some of what AWS chooses.
func asIfPlanned(random *rand.Rand, snapshot string) string {
	changes := []func(string) string{
		strings.NewReplacer(facts.RoleName(lab.IssuerHost), facts.Pending("aws_eks_cluster.this")).Replace,
		strings.NewReplacer(lab.AccountID, facts.PendingAccountID).Replace,
		func(text string) string {
			return regexp.MustCompile(`(:role/[\w/-]+)(\\?")`).ReplaceAllString(text, "$1-"+facts.Pending("aws_iam_role.this")+"$2")
		},
	}
	always := random.IntN(len(changes))
	for i, change := range changes {
		if i == always || random.IntN(2) == 0 {
			snapshot = change(snapshot)
		}
	}
	return snapshot
}

func TestPendingNamesKeepVerdictsAndReachNoCommand(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 1))
	compared, same := 0, 0
	for _, s := range setups.All {
		if s.LiveOnly {
			continue
		}
		w := s.World()
		snapshot := run(t, append([]string{"snapshot", "-f", saved(t, w)}, flagsFor(w, false)...)...).out
		_, was := doctor(t, "-f", write(t, "facts.json", snapshot))
		planned := write(t, "planned.json", asIfPlanned(random, snapshot))
		result, is := doctor(t, "-f", planned)
		for i := range was.Identities {
			who := was.Identities[i].Key().String()
			before, after := verdictOf(was, who), verdictOf(is, who)
			compared++
			// A Pending account may equal another, and a new cluster may get its provider later.
			switch {
			case before == after:
				same++
			case after != finding.Unknown:
				t.Errorf("%s: %s was %s and is %s\n%s", s.Name, who, before, after, result)
			default:
				t.Logf("%s: %s was %s and is unknown: %v", s.Name, who, before, is.Unchecked)
			}
		}
		var commands []string
		for _, fault := range is.Findings {
			commands = append(commands, fault.Commands...)
		}
		for _, command := range [][]string{{"fix", "--grant", "payments/api"}, {"migrate", "--to", "pod-identity"}} {
			command = append(command, "-f", planned)
			for line := range strings.Lines(run(t, command...).out) {
				if !strings.HasPrefix(line, "#") {
					commands = append(commands, line)
				}
			}
			if plan := run(t, append(command, "-o", "json")...); plan.out != "" {
				for _, change := range parse[repair.Plan](plan).Changes {
					commands = append(append(commands, change.Commands...), change.Rollback...)
				}
			}
		}
		for _, command := range commands {
			if facts.HasPending(command) {
				t.Errorf("%s: a command holds a Pending name: %s", s.Name, command)
			}
		}
	}
	if same*10 < compared*9 {
		t.Errorf("only %d of %d verdicts stay the same", same, compared)
	}
}
