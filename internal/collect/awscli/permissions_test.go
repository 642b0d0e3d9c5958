package awscli

import (
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

const (
	roleARN    = `"Arn":"arn:aws:iam::111122223333:role/r"`
	detailList = `"RoleDetailList":[{` + roleARN + `,"CreateDate":"2025-01-01T00:00:00+00:00",
"RolePolicyList":[{"PolicyName":"own","PolicyDocument":"%7B%22Statement%22%3A%5B%5D%7D"}],
"AttachedManagedPolicies":[{"PolicyArn":"arn:aws:iam::aws:policy/P"}],"PermissionsBoundary":{"PermissionsBoundaryArn":"arn:aws:iam::aws:policy/P"},
"Tags":[{"Key":"key","Value":"AKIA0000000000000000"}],"RoleLastUsed":{"LastUsedDate":"2026-02-03T04:05:06.5+01:00","Region":"eu-west-1"}}]`
	policyList = `"Policies":
[{"Arn":"arn:aws:iam::aws:policy/P","PolicyVersionList":[{"Document":{
"Id":"newer"},"IsDefaultVersion":false},
{"Document":{"Id":"default"},"IsDefaultVersion":true}]}]`
	details   = "{" + detailList + "," + policyList + "}"
	ofOneRole = `{"RoleName":"r","PolicyName":"more","PolicyDocument":{"Statement":[]}}`
)

func mustRead(t *testing.T, text string) *facts.Snapshot {
	t.Helper()
	s, err := read(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAuthorizationDetailsAreReadWhole(t *testing.T) {
	s := mustRead(t, details)
	got := s.RolePolicies[0]
	if !got.Described || got.Gap != "" || got.Boundary != got.Attached[0] || got.Tags["key"] != secret.Mask ||
		got.Inline[0].Document != `{"Statement":[]}` || got.Inline[0].Origin.Line != 2 ||
		got.Activity.LastUsed.Hour() != 3 || got.Activity.Created.Year() != 2025 {
		t.Errorf("got %+v, %+v", got, got.Activity)
	}
	if managed := s.ManagedPolicies; len(managed) != 1 || managed[0].Document != `{"Id":"default"}` || managed[0].Origin.Line != 7 {
		t.Errorf("got %+v", managed)
	}
}

func TestPartsOfPoliciesSayWhatIsMissing(t *testing.T) {
	managedGap := func(s *facts.Snapshot) string { return s.ManagedPolicies[0].Gap }
	roleGap := func(s *facts.Snapshot) string { return s.RolePolicies[0].Gap }
	inOtherAccount := strings.ReplaceAll(role, "111122223333", "444455556666")
	for _, test := range []struct {
		name, text string
		gap        func(*facts.Snapshot) string
		want       string
	}{
		{"filtered", "{" + detailList + "}", managedGap, "with no --filter"},
		{"truncated", "{" + detailList + `,"NextToken":"n"}`, managedGap, "without --max-items"},
		{"split", "{" + detailList + "}{" + policyList + "}", managedGap, ""},
		{"split the other way", "{" + policyList + "}{" + detailList + "}", managedGap, ""},
		{"no default version", strings.Replace(details, "true", "false", 1), managedGap, "its default version"},
		{"given twice", details + details, roleGap, ""},
		{"roles that differ", details + strings.Replace(details, `"own"`, `"other"`, 1) + details, roleGap, "differently"},
		{"policies that differ", details + strings.Replace(details, `"default"`, `"other"`, 1) + details, managedGap, "differently"},
		{"--query", `{"RoleDetailList":[{` + roleARN + `,"RolePolicyList":[]}]}`, roleGap, "with no --query"},
		{"get-role", `{"Role":{` + roleARN + `,"RoleLastUsed":{}}}`, roleGap, "get-account-authorization-details"},
		{"get-role beside the details", details + `{"Role":{` + roleARN + `,"RoleLastUsed":{}}}`, roleGap, ""},
		{"get-role-policy", role + ofOneRole, roleGap, "only a part"},
		{"get-role-policy of two namesakes", details + inOtherAccount + ofOneRole, roleGap, "in which account"},
	} {
		if got := test.gap(mustRead(t, test.text)); !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s: the gap is %q, want %q", test.name, got, test.want)
		}
	}
}

func TestAListedRoleIsNotDescribed(t *testing.T) {
	if s := mustRead(t, `{"Roles":[`+role+`]}[`+role+`]`); len(s.RolePolicies) > 0 {
		t.Errorf("got %+v", s.RolePolicies)
	}
}

func TestADateThatCannotBeReadIsNotDisuse(t *testing.T) {
	if got := mustRead(t, strings.Replace(details, "2026-02-03T", "Tuesday ", 1)).RolePolicies[0].Activity; got != nil {
		t.Errorf("got %+v", got)
	}
}
