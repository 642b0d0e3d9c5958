package setups

import (
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab"
)

const (
	homeRoot  = "arn:aws:iam::" + lab.AccountID + ":root"
	bothCalls = `["sts:AssumeRole","sts:TagSession"]`
)

var ledgerRole = lab.RoleARN("ledger")

// permissions are the setups in which the first role's own policies decide a hop.
var permissions = []Setup{
	{Name: "hop that a policy allows", Verdict: finding.OK, Build: hop(homeRoot, Permit(bothCalls, ledgerRole))},
	{Name: "hop allowed to another role", Verdict: finding.Broken, Check: finding.RolePermissionMissing, Build: hop(homeRoot, Permit(bothCalls, ledgerRole+"-old"))},
	{Name: "hop allowed without tags", Verdict: finding.Broken, Check: finding.RolePermissionMissing, Build: hop(homeRoot, Permit(`"sts:AssumeRole"`, ledgerRole))},
	{Name: "named hop under a Deny", Verdict: finding.Broken, Check: finding.RolePermissionMissing, Build: hop(APIRole, Deny(Permit(`"sts:*"`, "*")))},
	{Name: "named hop beside a Deny", Verdict: finding.OK, Build: hop(APIRole, Deny(Permit(`"sts:*"`, ledgerRole+"-old")))},
	{Name: "named hop outside the boundary", Verdict: finding.Broken, Check: finding.RolePermissionMissing, Build: boundedHop(`"s3:*"`)},
	{Name: "named hop inside the boundary", Verdict: finding.OK, Build: boundedHop(bothCalls)},
	{Name: "hop by the first role's tag", Verdict: finding.OK, Build: taggedHop("payments")},
	{Name: "hop by another team's tag", Verdict: finding.Broken, Check: finding.TrustConditionUnmet, Build: taggedHop("search")},
}

// Permit is a statement of a permission policy. Its actions are JSON.
func Permit(actions, resource string) string {
	return `{"Effect":"Allow","Action":` + actions + `,"Resource":"` + resource + `"}`
}

// Permissions gives the role one inline policy.
func (s *Scene) Permissions(statements ...string) {
	s.role.Inline = map[string]string{"app": lab.Policy(statements...)}
}

func hop(principal, statement string) func(*Scene) {
	return func(s *Scene) {
		s.chain(ledgerRole, principal, false)
		s.Permissions(statement)
	}
}

func boundedHop(actions string) func(*Scene) {
	return func(s *Scene) {
		hop(APIRole, Permit(`"s3:GetObject"`, "*"))(s)
		s.role.Boundary = s.AddManagedPolicy(lab.PolicyARN("limit"), Permit(actions, "*"))
	}
}

func taggedHop(team string) func(*Scene) {
	return func(s *Scene) {
		s.associate().TargetRoleARN = ledgerRole
		s.AddRole(ledgerRole, `{"Effect":"Allow","Principal":{"AWS":"`+homeRoot+`"},"Action":`+bothCalls+`,"Condition":{"StringEquals":{"aws:PrincipalTag/team":"payments"}}}`)
		s.Permissions(Permit(bothCalls, ledgerRole))
		s.role.Tags = map[string]string{"team": team}
	}
}
