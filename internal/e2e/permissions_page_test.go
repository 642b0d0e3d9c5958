package e2e

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/irsactl/irsactl/internal/kinds"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/policy"
)

// rights are what docs/permissions.md grants.
type rights struct {
	statements []statement
	rules      []rbacv1.PolicyRule
}

type statement struct{ Action, Resource []string }

// documentedRights returns what doctor needs, and the tables under the features' headings.
func documentedRights(t *testing.T, features ...string) rights {
	var first struct{ Statement []statement }
	listed := regexp.MustCompile(`"Resource": ("[^"]*")`).ReplaceAll(block(t, "permissions.md", "json"), []byte(`"Resource": [$1]`))
	must(t, yaml.Unmarshal(listed, &first))
	granted := rights{first.Statement, documentedRole(t).Rules}
	for _, feature := range features {
		section, found := permissionSections(t)[feature]
		if !found {
			t.Fatalf("the page has no heading %q", feature)
		}
		for _, row := range regexp.MustCompile("(?m)^\\| (`.*?) \\| (.*?) \\|").FindAllStringSubmatch(section, -1) {
			granted.add(codeSpans(row[1]), row[2])
		}
	}
	return granted
}

func permissionSections(t *testing.T) map[string]string {
	page, err := os.ReadFile("../../docs/permissions.md")
	must(t, err)
	sections := map[string]string{}
	for _, section := range strings.Split(string(page), "\n### ")[1:] {
		heading, text, _ := strings.Cut(section, "\n")
		sections[heading] = text
	}
	return sections
}

func codeSpans(text string) (spans []string) {
	for _, span := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(text, -1) {
		spans = append(spans, span[1])
	}
	return spans
}

func (r *rights) add(verbs []string, on string) {
	on, names, _ := strings.Cut(on, " named ")
	resources := codeSpans(on)
	if strings.Contains(verbs[0], ":") {
		r.statements = append(r.statements, statement{verbs, resources})
		return
	}
	for _, kind := range kinds.All {
		if strings.Contains(on, "custom kinds") && !kind.IsBuiltIn() {
			resources = append(resources, kind.Resource())
		}
	}
	for _, resource := range resources {
		plural, group, _ := strings.Cut(resource, ".")
		rule := rbacv1.PolicyRule{Verbs: verbs, APIGroups: []string{group}, Resources: []string{plural}, ResourceNames: codeSpans(names)}
		if strings.HasPrefix(resource, "/") {
			rule = rbacv1.PolicyRule{Verbs: verbs, NonResourceURLs: []string{resource}}
		}
		r.rules = append(r.rules, rule)
	}
}

func (s statement) covers(resource string) bool {
	return slices.ContainsFunc(s.Resource, func(pattern string) bool { return policy.Like(pattern, resource) })
}

func (r *rights) allows(c *lab.Call) bool {
	if c.Action == "sts:GetCallerIdentity" || c.Action == "sts:AssumeRoleWithWebIdentity" {
		return true
	}
	return slices.ContainsFunc(r.statements, func(s statement) bool { return slices.Contains(s.Action, c.Action) && s.covers(resourceOf(c)) })
}

// resourceOf is what IAM authorises a call on, by AWS's Service Authorization
// Reference. An action with no resource type has "*", and one that is not known has "".
func resourceOf(c *lab.Call) string {
	arn := func(service, resource string) string {
		return "arn:aws:" + service + ":" + c.Region + ":" + c.Account + ":" + resource
	}
	switch c.Action {
	case "iam:ListRoles", "iam:ListOpenIDConnectProviders", "iam:GetAccountSummary", "iam:GetAccountAuthorizationDetails", "eks:ListClusters",
		"eks:DescribeAddonConfiguration", "ecr:GetAuthorizationToken", "cloudtrail:LookupEvents", "logs:StopQuery":
		return "*"
	case "iam:GetRole", "iam:ListRolePolicies", "iam:GetRolePolicy", "iam:ListAttachedRolePolicies", "iam:SimulatePrincipalPolicy":
		return cmp.Or(c.Params.Get("PolicySourceArn"), lab.RoleARN(c.Params.Get("RoleName")))
	case "iam:GetOpenIDConnectProvider":
		return cmp.Or(c.Params.Get("OpenIDConnectProviderArn"), "arn:aws:iam::"+c.Account+":oidc-provider/host")
	case "iam:GetPolicy", "iam:GetPolicyVersion":
		return cmp.Or(c.Params.Get("PolicyArn"), lab.PolicyARN("name"))
	case "eks:DescribeCluster", "eks:ListPodIdentityAssociations", "eks:ListFargateProfiles", "eks:ListAddons", "eks:DescribeCertificateAuthority":
		return arn("eks", "cluster/prod")
	case "eks:DescribePodIdentityAssociation", "eks:DescribeFargateProfile", "eks:DescribeAddon", "eks:DescribeNodegroup":
		return arn("eks", strings.ToLower(strings.TrimPrefix(c.Action, "eks:Describe"))+"/prod/id")
	case "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer":
		return arn("ecr", "repository/name")
	case "logs:StartQuery", "logs:GetQueryResults":
		return arn("logs", "log-group:/aws/eks/prod/cluster")
	case "servicequotas:GetServiceQuota":
		return arn("servicequotas", "iam/L-858F3967")
	}
	return ""
}

func TestEachDocumentedActionIsOnAResourceTypeThatItSupports(t *testing.T) {
	for heading := range permissionSections(t) {
		for _, s := range documentedRights(t, heading).statements {
			for _, action := range s.Action {
				if resource := resourceOf(&lab.Call{Action: action, Account: lab.AccountID, Region: lab.Region}); resource == "" || !s.covers(resource) {
					t.Errorf("%s: %s is authorised on %q, and the page has %q", heading, action, resource, s.Resource)
				}
			}
		}
	}
}

func TestEachKindThatIsReadForEvidenceIsDocumented(t *testing.T) {
	documented := codeSpans(permissionSections(t)["Evidence"])
	for _, kind := range append(slices.Clone(kinds.OtherPolicies), kinds.Challenge) {
		if kind.Group != kinds.CalicoViewGroup && !slices.Contains(documented, kind.Resource()) {
			t.Errorf("the page lacks %s", kind.Resource())
		}
	}
}
