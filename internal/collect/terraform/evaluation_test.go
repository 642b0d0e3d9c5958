package terraform

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/formattest"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/collect/tfsource"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

// creation is the change that creates the resource at an address.
func creation(module, local, key, after, unknown string) string {
	address, mode, action := local, "managed", "create"
	if rest, isData := strings.CutPrefix(local, "data."); isData {
		local, mode, action = rest, "data", "read"
	}
	if module != "" {
		address = module + "." + address
	}
	index := "null"
	if key != "" {
		address, index = address+"["+key+"]", key
	}
	kind, name, _ := strings.Cut(local, ".")
	return fmt.Sprintf(`{"address":%q,"module_address":%q,"mode":%q,"type":%q,"name":%q,"index":%s,
		"change":{"actions":[%q],"after":%s,"after_unknown":%s}}`, address, module, mode, kind, name, index, action, after, unknown)
}

func planned(t testing.TB, sources map[string]string, changes ...string) *facts.Snapshot {
	t.Helper()
	tree := &tfsource.Tree{Modules: map[string]*tfsource.Module{}}
	for _, key := range slices.Sorted(maps.Keys(sources)) {
		module, err := tfsource.Parse(key, []tfsource.File{{Name: "main.tf", Text: []byte(sources[key])}})
		if err != nil {
			t.Fatal(err)
		}
		tree.Modules[key] = module
	}
	h := &formattest.Handler{Recognises: Recognises, Read: func(doc document.Object) (merge.Source, error) { return readWithSource(doc, tree) }}
	text := `{"format_version":"1.2","variables":{"hidden":{"value":"hunter2"}},"resource_changes":[` + strings.Join(changes, ",") + `]}`
	if err := document.ReadJSON(strings.NewReader(text), "f", document.NoLimit, h); err != nil {
		t.Fatal(err)
	}
	s, err := h.Over(nil, merge.Choice{Cluster: facts.Cluster{Account: facts.NewAccount("aws", caller)}})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

const newClusterSource = `
provider "aws" { region = "eu-west-1" }
variable "hidden" { sensitive = true }
resource "aws_eks_cluster" "c" { name = "prod" }
resource "aws_vpc" "v" {}
resource "aws_iam_openid_connect_provider" "p" { url = aws_eks_cluster.c.identity[0].oidc[0].issuer }
`

func newClusterChanges() []string {
	return []string{
		creation("", "aws_eks_cluster.c", "", `{"name":"prod","region":"eu-west-1"}`, `{"identity":true,"arn":true,"id":true}`),
		creation("", "aws_vpc.v", "", `{}`, `{"id":true}`),
		creation("", "aws_iam_openid_connect_provider.p", "", `{"client_id_list":["sts.amazonaws.com"]}`, `{"url":true,"arn":true}`),
	}
}

func roleTrusting(t *testing.T, expression string) facts.Role {
	t.Helper()
	source := newClusterSource + "resource \"aws_iam_role\" \"r\" {\n assume_role_policy = " + expression + "\n}"
	role := creation("", "aws_iam_role.r", "", `{"name":"r"}`, `{"assume_role_policy":true,"arn":true}`)
	return roleNamed(t, planned(t, map[string]string{"": source}, append(newClusterChanges(), role)...), "r")
}

func TestATrustOfANewClusterHasItsPendingNameAndItsRealSize(t *testing.T) {
	role := roleTrusting(t, `jsonencode({ Statement = [{ Principal = { Federated = aws_iam_openid_connect_provider.p.arn } }] })`)
	want := `{"Statement":[{"Principal":{"Federated":"` + inAccount + `oidc-provider/oidc.eks.eu-west-1.amazonaws.com/id/%s"}}]}`
	if role.Trust != fmt.Sprintf(want, facts.Pending("aws_eks_cluster.c")) || role.Size() != len(fmt.Sprintf(want, strings.Repeat("0", 32))) {
		t.Errorf("got %s of size %d", role.Trust, role.Size())
	}
}

func TestATrustWhoseShapeIsUnknownIsNotRead(t *testing.T) {
	for _, statement := range []string{
		`aws_vpc.v.id`, `{ Effect = aws_vpc.v.id }`, `{ Condition = aws_vpc.v.id }`, `{ Principal = aws_vpc.v.id }`,
		`{ Condition = { StringEquals = aws_vpc.v.id } }`, `{ Condition = { "String${aws_vpc.v.id}" = { a = "b" } } }`,
	} {
		role := roleTrusting(t, `jsonencode({ Statement = [`+statement+`] })`)
		if role.Trust != "" || !strings.Contains(role.Gap, "aws_vpc.v.id") {
			t.Errorf("%s gave %q, %q", statement, role.Trust, role.Gap)
		}
	}
}

func TestASensitiveValueStaysMaskedThroughEvaluation(t *testing.T) {
	for _, value := range []string{`var.hidden`, `upper(var.hidden)`, `sensitive("hunter2")`, `[for c in [var.hidden] : c][0]`, `{ (var.hidden) = 1 }`} {
		role := roleTrusting(t, `jsonencode({ Id = `+value+`, Statement = aws_iam_openid_connect_provider.p.arn })`)
		if role.Trust != "" || role.Gap != "Terraform marks it sensitive" {
			t.Errorf("%s gave %q, %q", value, role.Trust, role.Gap)
		}
	}
}

func TestADocumentReadAtApply(t *testing.T) {
	source := newClusterSource + `
resource "aws_iam_role" "r" { assume_role_policy = data.aws_iam_policy_document.d.json }
data "aws_iam_policy_document" "d" {
  dynamic "statement" {
    for_each = [aws_iam_openid_connect_provider.p]
    iterator = provider
    content {
      not_resources = ["r"]
      condition {
        test     = "StringEquals"
        variable = "${provider.value.url}:sub"
        values   = [var.hidden]
      }
    }
  }
}`
	s := planned(t, map[string]string{"": source}, append(newClusterChanges(),
		creation("", "aws_iam_role.r", "", `{"name":"r"}`, `{"assume_role_policy":true}`),
		creation("", "data.aws_iam_policy_document.d", "", `{}`, `{"json":true,"statement":true}`))...)
	want := `{"Effect":"Allow","NotResource":"r","Condition":{"StringEquals":{"oidc.eks.eu-west-1.amazonaws.com/id/` +
		facts.Pending("aws_eks_cluster.c") + `:sub":"` + secret.Mask + `"}}}`
	if got := roleNamed(t, s, "r").Trust; !strings.Contains(got, want) {
		t.Errorf("got %s", got)
	}
}

// manyModules is a new cluster with a module instance and an association for each of some services.
func manyModules(services int) (map[string]string, []string) {
	changes := newClusterChanges()
	var names []string
	for i := range services {
		name := fmt.Sprintf(`"s%d"`, i)
		names = append(names, name)
		changes = append(changes,
			creation("module.m["+name+"]", "aws_iam_role.this", "0", `{"name_prefix":"s-"}`, `{"assume_role_policy":true,"arn":true,"name":true}`),
			creation("", "aws_eks_pod_identity_association.a", name, `{"namespace":"n","service_account":`+name+`}`, `{"role_arn":true,"cluster_name":true}`))
	}
	return map[string]string{
		"": newClusterSource + `
locals { services = { for name in [` + strings.Join(names, ",") + `] : name => { team = "n" } } }
module "m" {
  for_each = local.services
  given    = { provider = aws_iam_openid_connect_provider.p.arn, name = each.key, team = lookup(local.services, each.key).team, of = length(local.services) }
}
resource "aws_eks_pod_identity_association" "a" {
  for_each     = toset(keys(local.services))
  cluster_name = aws_eks_cluster.c.id
  role_arn     = module.m[each.value].arn
}`,
		"m": `
variable "given" { type = object({ provider = string, name = string, team = string, effect = optional(string, "Allow") }) }
resource "aws_iam_role" "this" {
  count = 1
  assume_role_policy = jsonencode({ Statement = [{ Effect = var.given.effect, Sid = var.given.name, Principal = { Federated = var.given.provider } }] })
}
output "arn" { value = try(aws_iam_role.this[0].arn, null) }`,
	}, changes
}

func TestEachModuleInstanceHasItsOwnValues(t *testing.T) {
	sources, changes := manyModules(3)
	s := planned(t, sources, changes...)
	if len(s.Associations) != 3 {
		t.Fatalf("got %+v", s.Associations)
	}
	for _, association := range s.Associations {
		at := slices.IndexFunc(s.Roles, func(role facts.Role) bool { return role.ARN == association.RoleARN })
		if at < 0 || !strings.Contains(s.Roles[at].Trust, `"Effect":"Allow"`) || !strings.Contains(s.Roles[at].Trust, `"Sid":"`+association.Name+`"`) {
			t.Errorf("%s has the role %s, of %+v", association.Name, association.RoleARN, s.Roles)
		}
	}
}

func BenchmarkModuleInstances(b *testing.B) {
	for _, size := range []int{1_000, 10_000} {
		sources, changes := manyModules(size)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				if s := planned(b, sources, changes...); s.Roles[size-1].Trust == "" {
					b.Fatal(s.Roles[size-1].Gap)
				}
			}
		})
	}
}
