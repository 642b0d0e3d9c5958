package snapshot

import (
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/index"
)

const iam = "arn:aws:iam::111122223333:"

func trusting(principal, condition string) string {
	return `{"Statement":{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"AWS":"` + principal + `"},"Condition":{` + condition + `}}}`
}

func allowing(resource, condition string) string {
	return `{"Statement":{"Effect":"Allow","Action":"sts:AssumeRole","Resource":"` + resource + `","Condition":{` + condition + `}}}`
}

// chained has "kept" in what the namespace pay reaches, "foreign" in what another does, and "private" in what none does.
func chained() *facts.Snapshot {
	s := &facts.Snapshot{
		Associations: []facts.Association{{Key: key("pay", "app"), RoleARN: iam + "role/first"}, {Key: key("shop", "app"), RoleARN: iam + "role/foreign"}},
		Coverage:     []facts.Coverage{{Kind: facts.KindPolicies, Account: facts.AccountOf(iam + "root")}},
	}
	for _, role := range []struct{ name, trust, policy string }{
		{"first", trusting("444455556666", ""), allowing(iam+"role/team-*", `"StringEquals":{"sts:ExternalId":"private","aws:PrincipalTag/Tested":"a"}`)},
		{"foreign", trusting("444455556666", ""), allowing("none", "")},
		{"team-a", trusting(iam+"root", ""), allowing("none", "")},
		{"named", trusting(iam+"role/team-a", ""), allowing("none", "")},
		{"globbed", trusting("*", `"ArnLike":{"aws:PrincipalArn":"`+iam+`role/nam*"}`), allowing("none", "")},
		{"admin", trusting(iam+"root", `"StringEquals":{"aws:username":"private"}`), allowing("private", "")},
	} {
		arn, managed := iam+"role/"+role.name, iam+"policy/"+role.name
		s.Roles = append(s.Roles, facts.Role{ARN: arn, Trust: role.trust})
		s.ManagedPolicies = append(s.ManagedPolicies, facts.PermissionPolicy{ARN: managed, Document: role.policy})
		s.RolePolicies = append(s.RolePolicies, facts.RolePolicies{
			RoleARN: arn, Attached: []string{managed}, Described: true, Tags: map[string]string{"tested": "a", "private": "private"},
		})
	}
	return s
}

func TestOnlyThePoliciesOfReachedRolesAreKept(t *testing.T) {
	for _, namespace := range []string{"", "pay"} {
		s := chained()
		s.Namespace = namespace
		text, err := Encode(s)
		if err != nil || strings.Contains(string(text), "private") || strings.Contains(string(text), "foreign") != (namespace == "") {
			t.Fatalf("-n %q: %v\n%s", namespace, err, text)
		}
		ix := index.New(s, s.TakenAt)
		for _, name := range []string{"first", "team-a", "named", "globbed"} {
			arn := iam + "role/" + name
			if role := ix.PermissionsOf(arn); !role.AllSeen() || role.Tags["tested"] != "a" || ix.Role(arn).Trust == "" {
				t.Errorf("-n %q: %s is %+v", namespace, name, role)
			}
		}
		if role := ix.PermissionsOf(iam + "role/admin"); role.Gap == "" {
			t.Errorf("-n %q: a role that is left out has no gap", namespace)
		}
	}
}

func TestUnseenPoliciesMayLeadAnywhereInTheAccount(t *testing.T) {
	s := chained()
	s.RolePolicies = s.RolePolicies[1:]
	if !reachedRoles(s)[facts.KeyOfRole(iam+"role/admin")] {
		t.Error("a role that trusts the account is left out")
	}
}

func TestATagThatIsLeftOutIsNotAbsent(t *testing.T) {
	s := chained()
	if _, err := Encode(s); err != nil {
		t.Fatal(err)
	}
	for tag, known := range map[string]bool{"tested": true, "private": false} {
		var sources merge.Input
		sources.Add(merge.Source{Saved: &merge.Saved{Facts: s}})
		sources.Add(merge.SourceOf(merge.Proposed, &facts.Snapshot{ManagedPolicies: []facts.PermissionPolicy{
			{ARN: iam + "policy/named", Document: allowing("*", `"Null":{"aws:PrincipalTag/`+tag+`":"true"}`)},
		}}))
		laid, err := sources.Over(nil, merge.Choice{})
		if err != nil || index.New(laid, s.TakenAt).PermissionsOf(iam+"role/named").TagsSeen != known {
			t.Errorf("%s: %v, %+v", tag, err, laid)
		}
	}
}
