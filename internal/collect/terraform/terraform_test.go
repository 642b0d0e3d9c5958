package terraform

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/formattest"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

func newHandler() *formattest.Handler {
	return &formattest.Handler{Recognises: Recognises, Read: Read}
}

func read(text string) (*facts.Snapshot, error) {
	h := newHandler()
	if err := document.ReadJSON(strings.NewReader(text), "f", document.NoLimit, h); err != nil {
		return nil, err
	}
	return h.Over(nil, merge.Choice{})
}

const caller = "111122223333"

func readFixture(t *testing.T, name string) *facts.Snapshot {
	t.Helper()
	text, err := os.ReadFile("../../../testdata/terraform/" + name)
	if err != nil {
		t.Fatal(err)
	}
	h := newHandler()
	if err := document.ReadJSON(bytes.NewReader(text), name, document.NoLimit, h); err != nil {
		t.Fatal(err)
	}
	s, err := h.Over(nil, merge.Choice{Cluster: facts.Cluster{Account: facts.NewAccount("aws", caller)}})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// roleName is a role's name, or the prefix of one that is generated.
func roleName(arn string) string {
	name, _, _ := facts.GeneratedName(arn)
	return strings.TrimSuffix(name, "-")
}

func roleNamed(t *testing.T, s *facts.Snapshot, name string) facts.Role {
	t.Helper()
	at := slices.IndexFunc(s.Roles, func(r facts.Role) bool { return roleName(r.ARN) == name })
	if at < 0 {
		t.Fatalf("no role %s in %+v", name, s.Roles)
	}
	return s.Roles[at]
}

func TestAnUnknownARNIsFollowedToItsRole(t *testing.T) {
	got := map[string]string{}
	for _, association := range readFixture(t, "modules.json").Associations {
		got[association.String()] = roleName(association.RoleARN)
	}
	want := map[string]string{
		"shop/checkout": "cart.v2", "shop/cart.v2": "cart.v2", "shop/search": "search",
		"tools/backup": "backup", "tools/restore": "restore", "kube-system/ebs-csi-controller-sa": "backup",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTrustPoliciesOfPlansAndStates(t *testing.T) {
	for _, test := range []struct {
		file, role, inTrust string
		planned             bool
	}{
		{"existing.json", "payments-api", "system:serviceaccount:payments:api", false},
		{"update.json", "payments-api", "system:serviceaccount:", true},
		{"modules.json", "payments-api", ":oidc-provider/oidc.eks.eu-west-1.amazonaws.com/id/", true},
		{"modules.json", "cart.v2", `["sts:AssumeRole","sts:TagSession"]`, true},
	} {
		role := roleNamed(t, readFixture(t, test.file), test.role)
		if !strings.Contains(role.Trust, test.inTrust) || role.Planned != test.planned || role.Origin.Address == "" {
			t.Errorf("%s: got %+v", test.file, role)
		}
	}
	if role := roleNamed(t, readFixture(t, "unknown-until-apply.json"), "payments-api"); role.Trust != "" || !role.Federated {
		t.Errorf("a jsonencode with an unknown part gave %+v", role)
	}
}

func TestAPlanSaysHowThingsWere(t *testing.T) {
	updated := readFixture(t, "update.json")
	if was, is := roleNamed(t, updated.Before, "payments-api"), roleNamed(t, updated, "payments-api"); was.Trust == is.Trust || was.Planned {
		t.Errorf("it was %+v, and is %+v", was, is)
	}
	destroyed := readFixture(t, "destroy-provider.json")
	isDeletion := func(c facts.Coverage) bool { return c.Deleted && c.Kind == facts.KindProviders }
	if len(destroyed.Providers) != 0 || len(destroyed.Before.Providers) != 1 || !slices.ContainsFunc(destroyed.Coverage, isDeletion) {
		t.Errorf("got %+v", destroyed)
	}
}

func planOf(kind, change string) string {
	return `{"format_version":"1.2","resource_changes":[{"address":"a","type":"` + kind + `","name":"a","change":{` + change + `}}]}`
}

func TestWhatIsNotReadOrNotShown(t *testing.T) {
	s, err := read(planOf("aws_iam_role",
		`"actions":["create"],"after":{"name":"r","assume_role_policy":"{\"a\":1}"},"after_sensitive":{"assume_role_policy":true}`))
	if err != nil || s.Roles[0].Trust != "" || s.Roles[0].Gap != "Terraform marks it sensitive" {
		t.Errorf("a sensitive policy gave %+v, %v", s, err)
	}
	for change, want := range map[string]int{
		`"actions":["update"],"after":{"values":["eks.amazonaws.com/role-arn: R"]}`:        1,
		`"actions":["create"],"after":{"values":[null]},"after_unknown":{"values":[true]}`: 1,
		`"actions":["create"],"after":{},"after_unknown":{"values":true}`:                  1,
		`"actions":["no-op"],"after":{"values":["eks.amazonaws.com/role-arn: R"]}`:         1,
		`"actions":["update"],"after":{"values":["replicas: 2"]}`:                          0,
	} {
		if s, err := read(planOf("helm_release", change)); err != nil || len(s.Unread) != want {
			t.Errorf("%s: got %+v, %v", change, s, err)
		}
	}
}

func TestOtherTerraformOutputIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"terraform_version":"1.9.0","lineage":"l"}`:    "f is Terraform's own state file",
		`{"@level":"info","@module":"terraform.ui"}`:     "f is the log of",
		`{"format_version":"1.2","errored":true}`:        "f:1: the plan failed",
		`{"format_version":"9.0"}`:                       "f:1: cannot read the Terraform output",
		`{"format_version":"1.0","provider_schemas":{}}`: "not recognised",
	} {
		if _, err := read(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
