package terraform

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
)

const (
	inAccount = "arn:aws:iam::" + caller + ":"
	unknown   = facts.AfterApply
)

// summaries has, for each role, its policies' names, with "?" after one that has no document and alone for a gap.
func summaries(s *facts.Snapshot) map[string]string {
	all := map[string]string{}
	for _, role := range s.RolePolicies {
		var words []string
		for _, inline := range role.Inline {
			word, _, _, _ := facts.CutPending(inline.Name)
			if inline.Document == "" {
				word += "(?)"
			}
			words = append(words, word)
		}
		for _, arn := range role.Attached {
			words = append(words, strings.TrimPrefix(arn, inAccount))
		}
		slices.Sort(words)
		if role.Boundary != "" {
			words = append(words, "within "+path.Base(role.Boundary))
		}
		if role.Gap != "" {
			words = append(words, "?")
		}
		all[roleName(role.RoleARN)] = strings.Join(words, " ")
	}
	return all
}

func wantPolicies(t *testing.T, s *facts.Snapshot, want map[string]string) {
	t.Helper()
	if got := summaries(s); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func over(t *testing.T, base *facts.Snapshot, text string) *facts.Snapshot {
	t.Helper()
	h := newHandler()
	if err := document.ReadJSON(strings.NewReader(text), "f", document.NoLimit, h); err != nil {
		t.Fatal(err)
	}
	s, err := h.Over(base, merge.Choice{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// account has roles with the inline policy "live" and the managed policy "attached".
func account(roles ...string) *facts.Snapshot {
	s := &facts.Snapshot{Cluster: facts.Cluster{Account: facts.NewAccount("aws", caller)}}
	for _, name := range roles {
		arn := inAccount + "role/" + name
		s.Roles = append(s.Roles, facts.Role{ARN: arn, Trust: "{}"})
		s.RolePolicies = append(s.RolePolicies, facts.RolePolicies{
			RoleARN: arn, Described: true, Inline: []facts.PermissionPolicy{{Name: "live", Document: "{}"}}, Attached: []string{inAccount + "policy/attached"},
		})
	}
	s.ManagedPolicies = []facts.PermissionPolicy{{ARN: inAccount + "policy/attached", Document: "{}"}}
	return s
}

func TestAPlanGivesEachRoleItsPolicies(t *testing.T) {
	s := readFixture(t, "permissions.json")
	wantPolicies(t, s, map[string]string{
		"old": "edited", "exclusive": "policy/team/shared", "own": "block policy/team/shared", "late": "policy/of-a terraform-(?)",
		"a": "policy/of-a within of-a", "b": "policy/of-b within of-b", "elsewhere": "policy/of-a ?",
	})
	for _, role := range s.RolePolicies {
		if name := roleName(role.RoleARN); role.Described == (name == "elsewhere") {
			t.Errorf("%s: described is %v", name, role.Described)
		} else if name == "old" && (role.Tags["stage"] != "two" || !strings.Contains(role.Inline[0].Document, "PutObject")) {
			t.Errorf("the plan's changes are not in %+v", role)
		}
	}
	for _, managed := range s.ManagedPolicies {
		if strings.Contains(managed.Document, "hidden-bucket") || managed.Document == "" {
			t.Errorf("%s is %q", managed.ARN, managed.Document)
		}
	}
}

func TestAPlanIsLaidOverTheAccountsPolicies(t *testing.T) {
	text, err := os.ReadFile("../../../testdata/terraform/permissions.json")
	if err != nil {
		t.Fatal(err)
	}
	base := account("old", "gone", "exclusive", "elsewhere")
	wantPolicies(t, over(t, base, string(text)), map[string]string{
		"old": "edited live policy/attached", "exclusive": "policy/team/shared", "own": "block policy/team/shared", "late": "policy/of-a terraform-(?)",
		"a": "policy/of-a within of-a", "b": "policy/of-b within of-b", "elsewhere": "live policy/attached policy/of-a",
	})
	wantPolicies(t, base, summaries(account("old", "gone", "exclusive", "elsewhere")))
}

func TestAStateMayLackPolicies(t *testing.T) {
	wantPolicies(t, readFixture(t, "permissions-state.json"), map[string]string{"old": "edited policy/team/shared ?", "gone": "?", "exclusive": "?"})
}

func planOfOne(kind, change string) string {
	return `{"format_version":"1.2","resource_changes":[{"address":"` + kind + `.x","mode":"managed","type":"` + kind + `","name":"x","change":` + change + `}]}`
}

func TestWhatCannotBeToldIsUnknown(t *testing.T) {
	const kept, doubted = "live policy/attached", "live policy/attached ?"
	for _, test := range []struct{ name, kind, change, a, b string }{
		{"an unknown role", tfRoleAttachment, `{"actions":["create"],"after":{"policy_arn":"p"},"after_unknown":{"role":true}}`, doubted, doubted},
		{"a sensitive role", tfRoleAttachment, `{"actions":["delete"],"before":{"role":"a","policy_arn":"p"},"before_sensitive":{"role":true}}`, doubted, doubted},
		{"unknown roles", tfPolicyAttachment, `{"actions":["create"],"after":{"policy_arn":"p"},"after_unknown":{"roles":true}}`, doubted, doubted},
		{"an unknown policy", tfRoleAttachment, `{"actions":["create"],"after":{"role":"a"},"after_unknown":{"policy_arn":true}}`, doubted, kept},
		{"an unknown list", tfExclusiveAttachments, `{"actions":["create"],"after":{"role_name":"a"},"after_unknown":{"policy_arns":true}}`, "live ?", kept},
		{
			"a sensitive document", tfRolePolicy,
			`{"actions":["create"],"after":{"role":"a","name":"live","policy":"{}"},"after_sensitive":{"policy":true}}`, "live(?) policy/attached", kept,
		},
		{"a deleted exclusive list", tfExclusiveInline, `{"actions":["delete"],"before":{"role_name":"a","policy_names":[]}}`, kept, kept},
		{"a deleted inline policy", tfRolePolicy, `{"actions":["delete"],"before":{"role":"a","name":"live","policy":"{}"}}`, "policy/attached", kept},
	} {
		t.Run(test.name, func(t *testing.T) {
			wantPolicies(t, over(t, account("a", "b"), planOfOne(test.kind, test.change)), map[string]string{"a": test.a, "b": test.b})
		})
	}
}

func TestAnUnknownDocumentIsNotTheOldOne(t *testing.T) {
	change := `{"actions":["update"],"after":{"arn":"` + inAccount + `policy/attached"},"after_unknown":{"policy":true}}`
	if managed := over(t, account("a"), planOfOne(tfPolicy, change)).ManagedPolicies; len(managed) != 1 || managed[0].Document != "" || managed[0].Gap == "" {
		t.Errorf("got %+v", managed)
	}
	change = `{"actions":["create"],"after":{"namespace":"n","service_account":"s"},"after_unknown":{"policy":true}}`
	if got := over(t, account(), planOfOne(tfAssociation, change)).Associations[0].SessionPolicy; got != unknown {
		t.Errorf("the session policy is %q", got)
	}
}
