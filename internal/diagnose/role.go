package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// role judges whether the role at arn exists, and returns it if it does.
func (w *walk) role(link, arn string) *facts.Role {
	key, role := facts.KeyOfRole(arn), w.Role(arn)
	switch {
	case role == nil && facts.IsUnresolved(arn):
		w.doubts(link, "the role's ARN is not known until apply")
	case role == nil:
		w.lacksRole(link, arn, key)
	case role.ARN == arn:
		w.holds(link, arn)
		return role
	case facts.IsUnresolved(role.ARN + arn):
		w.doubts(link, "the role's path is not known until apply")
	default:
		w.breaks(link, w.misspeltRole(arn, role))
	}
	return nil
}

func (w *walk) lacksRole(link, arn string, key facts.RoleKey) {
	record, complete := w.Covers(facts.Scope{Kind: facts.KindRoles, Account: key.Account, Name: key.Name})
	switch meant := w.idleNamesake(key); {
	case meant != nil && (!complete || facts.IsUnresolved(meant.ARN)):
		w.unmatchedRole(link, arn, meant, complete)
		return
	case !complete:
		why := record.Gap
		if local := w.roles[facts.RoleKey{Account: w.Cluster.Account, Name: key.Name}]; local != nil {
			why += "; a role of the same name exists as " + local.ARN
		}
		w.doubts(link, why)
		return
	case !record.Deleted && slices.ContainsFunc(w.unnamedRoles, func(r *facts.Role) bool {
		prefix, _, _ := strings.Cut(facts.RoleName(r.ARN), facts.AfterApply)
		return strings.HasPrefix(key.Name, strings.ToLower(prefix))
	}):
		w.doubts(link, "the plan creates a role whose name is not known until apply")
		return
	}
	finding := Finding{
		Check:    RoleNotFound,
		Message:  fmt.Sprintf("role %s does not exist in account %s", facts.RoleName(arn), key.Account.ID()),
		RoleARN:  arn,
		Origin:   w.bindingOrigin(),
		Related:  record.Origin,
		Notes:    assumption(record.Assumed),
		Help:     "correct the ARN, or create the role with this trust policy",
		Commands: []string{w.generateCommand()},
	}
	if record.Deleted {
		finding.Message = fmt.Sprintf("the plan destroys role %s, which is in use", facts.RoleName(arn))
		finding.Origin, finding.Related = record.Origin, w.bindingOrigin()
		finding.Help, finding.Commands = "keep the role, or bind the service account to another", nil
	}
	if similar := w.similarRole(key.Account, key.Name); similar != "" {
		finding.Expected, finding.Found = Side{"similar role", similar}, Side{"binding names", arn}
	}
	w.breaks(link, finding)
}

func (w *walk) misspeltRole(arn string, role *facts.Role) Finding {
	difference := "path"
	if strings.EqualFold(arn, role.ARN) {
		difference = "letter case"
	}
	return w.curedByAnnotating(Finding{
		Check:    RoleARNMismatch,
		Message:  fmt.Sprintf("role %s exists, but with another %s than %s asks for", facts.RoleName(role.ARN), difference, w.subject.key),
		Expected: Side{"role's ARN is", role.ARN},
		Found:    Side{"binding names", arn},
		RoleARN:  role.ARN,
		Origin:   w.bindingOrigin(),
		Related:  role.Origin,
		Notes:    assumption(role.Assumed),
		Help:     "use the role's exact ARN, then re-create the pods",
	}, role.ARN)
}
