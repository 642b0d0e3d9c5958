package declared

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
)

// scopeAccount is what the files show of the account of a scope.
type scopeAccount struct {
	account  facts.Account
	evidence merge.Evidence
	// disputed marks a scope for which evidence of one rank names several.
	disputed bool
}

// noteAccountChoice keeps what makes ACK act in another account than its own.
func (s *set) noteAccountChoice(doc document.Object) {
	group, kind := groupAndKind(doc)
	s.hasRoleSelector = s.hasRoleSelector || isRoleSelector(group, kind)
	if kind != "Namespace" {
		return
	}
	meta := doc.Members["metadata"]
	annotations := meta.Get("annotations").Members()
	if id, team := annotations[ack.groups+"/owner-account-id"], annotations[ack.groups+"/team-id"]; id.Present() || team.Present() {
		s.mapped[meta.Get("name").Text()] = strings.Trim(string(id.Raw), `"`)
	}
}

// scopeOf names the resources that share their credentials with r, or is "" for the default ones.
func (s *set) scopeOf(r *resource) string {
	_, isMapped := s.mapped[r.Namespace]
	switch {
	case r.config != "":
		return "providerConfig " + r.config
	case r.isACK && (isMapped || s.hasRoleSelector):
		return "ACK's namespace " + r.Namespace
	}
	return ""
}

var providerARN = input.Pattern(`arn:aws[a-z-]*:iam::\d{12}:oidc-provider/`)

// learnAccounts goes by the ARNs that must be of a resource's own account.
func (s *set) learnAccounts() {
	for _, r := range s.resources {
		scope := s.scopeOf(r)
		s.noteAccount(scope, facts.AccountOf(r.arn), merge.DescribedByAWS)
		if id := s.mapped[r.Namespace]; r.isACK && facts.IsAccountID(id) {
			s.noteAccount(scope, facts.NewAccount("aws", id), merge.DescribedByAWS)
		}
		s.noteAccount(scope, facts.AccountOf(string(providerARN().Find(r.fields[r.trust].Raw))), merge.NamedByPlan)
		if r.kind == associationKind {
			s.noteAccount(scope, facts.AccountOf(r.fields[r.roleLink.value].Text()), merge.NamedByPlan)
		}
	}
}

func (s *set) noteAccount(scope string, account facts.Account, evidence merge.Evidence) {
	switch known, isKnown := s.accounts[scope]; {
	case account == "":
	case scope == "":
		s.named = append(s.named, merge.AccountMention{Account: account, Evidence: evidence})
	case !isKnown || evidence < known.evidence:
		s.accounts[scope] = scopeAccount{account: account, evidence: evidence}
	case evidence == known.evidence && account != known.account:
		known.disputed = true
		s.accounts[scope] = known
	}
}

// accountOf returns where a resource is made, and what was assumed to say so.
func (in reading) accountOf(r *resource) (facts.Account, string) {
	pending := facts.NewAccount(facts.PartitionOf(cmp.Or(text(r.fields["region"]), in.chosen.Region)), facts.PendingAccountID)
	scope := in.scopeOf(r)
	switch known := in.accounts[scope]; {
	case facts.AccountOf(r.arn) != "":
		return facts.AccountOf(r.arn), ""
	case scope == "":
		return cmp.Or(in.account.Account, pending), in.account.Assumption(r.at.File)
	case known.account == "" || known.disputed:
		return pending, ""
	default:
		return known.account, fmt.Sprintf("%s acts in account %s, the only one that the files name for it", scope, known.account.ID())
	}
}

// arnOf returns the ARN that a role or a policy has or will have.
func (in reading) arnOf(r *resource) string {
	if r.arn != "" {
		return r.arn
	}
	if name := r.awsName(); strings.HasPrefix(name, "arn:") {
		return name
	}
	account, _ := in.accountOf(r)
	return account.IAMARN(strings.ToLower(r.kind) + cmp.Or(text(r.fields["path"]), "/") + r.awsName())
}
