package tflocate_test

import (
	"io/fs"
	"path"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/collect/tflocate"
	"github.com/irsactl/irsactl/internal/collect/tfsource"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

// files are keyed by path. The line that is wanted has the mark.
type files map[string]string

const mark = "# here"

// A folder's last name is its module's key.
func (f files) tree(t *testing.T, lineEnd string) (*tfsource.Tree, tflocate.Place) {
	read := func(name string) (tfsource.File, error) {
		if _, exists := f[name]; !exists {
			return tfsource.File{}, fs.ErrNotExist
		}
		return tfsource.File{Name: name, Text: []byte(strings.NewReplacer(mark, "", "\n", lineEnd).Replace(f[name]))}, nil
	}
	tree := &tfsource.Tree{Modules: map[string]*tfsource.Module{}, Files: read}
	var want tflocate.Place
	for name, text := range f {
		if above, _, marked := strings.Cut(text, mark); marked {
			want = tflocate.Place{File: name, Line: 1 + strings.Count(above, "\n")}
		}
		if path.Ext(name) != ".tf" {
			continue
		}
		file, _ := read(name)
		module, err := tfsource.Parse(path.Dir(name), []tfsource.File{file})
		if err != nil {
			t.Fatal(err)
		}
		module.IsOwn = !strings.HasPrefix(name, ".terraform")
		tree.Modules[strings.Trim(path.Base(module.Dir), ".")] = module
	}
	return tree, want
}

func fault(check finding.CheckID, element, expected, found string) facts.Clue {
	return (&finding.Finding{Check: check, Element: element, Expected: finding.Labelled("", expected), Found: finding.Labelled("", found)}).Clue()
}

func target(resource, attribute string, calls ...tflocate.Step) tflocate.Target {
	return tflocate.Target{Calls: calls, Resource: tflocate.Step{Name: resource}, Attribute: strings.Fields(attribute)}
}

func role(policy string) string {
	return "resource \"aws_iam_role\" \"r\" {\n name = \"payment\"\n assume_role_policy = " + policy + "\n}\n"
}

const irsaModule = `
variable "providers_by_name" { default = {} }
data "aws_iam_policy_document" "d" {
  count = 1
  dynamic "statement" {
    for_each = var.providers_by_name
    content {
      principals { identifiers = [statement.value.arn] }
      condition {
        variable = "${replace(statement.value.arn, "/^(.*provider/)/", "")}:sub"
        values   = [for sa in statement.value.accounts : "system:serviceaccount:${sa}"]
      }
    }
  }
}
resource "aws_iam_role" "r" { assume_role_policy = data.aws_iam_policy_document.d[0].json }
`

const ownModule = `
resource "aws_iam_role" "r" {
  assume_role_policy = jsonencode({ Statement = [{ Condition = { StringEquals = {
    "${var.issuer}:sub" = "system:serviceaccount:${var.namespace}:api"
  } } }] })
}`

func TestFindsTheLineToEdit(t *testing.T) {
	trust, irsa := target("aws_iam_role.r", "assume_role_policy"), tflocate.Step{Name: "irsa"}
	inModule := target("aws_iam_role.r", "assume_role_policy", irsa)
	subject := fault(finding.TrustSubjectMismatch, "Statement[0].Condition.StringEquals", "system:serviceaccount:payment:api", "system:serviceaccount:payments:api")
	key := fault(finding.TrustConditionKeyMismatch, "Statement[0].Condition.StringEquals", "https://oidc.example/id/A:sub", "oidc.example/id/A:sub")
	principal := fault(finding.TrustPrincipalMismatch, "Statement[0]", "arn:aws:iam::1:oidc-provider/old", "arn:aws:iam::1:oidc-provider/new")
	wrongARN := fault(finding.RoleNotFound, "", "arn:aws:iam::1:role/apis", "arn:aws:iam::1:role/api")
	for name, c := range map[string]struct {
		target tflocate.Target
		clue   facts.Clue
		files  files
	}{
		"one of a list": {trust, subject, files{"main.tf": role(`jsonencode({ Statement = [{ Condition = { StringEquals = {
			"${local.o}:sub" = [
				"system:serviceaccount:payment:api-worker",
				"system:serviceaccount:payment:api", # here
			] } } }] })`)}},
		"an indented heredoc": {trust, subject, files{"main.tf": role(`<<-EOT
			{"Statement": [{
				"Condition": {"StringEquals": {
					"${local.o}:aud": "sts.amazonaws.com",
					"${local.o}:sub": [
						"system:serviceaccount:payment:${local.name}" # here
			]}}}]}
			EOT`) + `locals { name = "api" }`}},
		"the local with the wrong part": {trust, subject, files{"main.tf": role(`jsonencode({ "${local.o}:sub" = format("system:serviceaccount:%s:%s", local.ns, local.name) })`) + `
			locals {
				name = "api"
				ns   = var.ns
			}
			variable "ns" {
				default = "payment" # here
			}`}},
		"a variable's file": {trust, subject, files{
			"main.tf":          role(`jsonencode({ "o:sub" = "system:serviceaccount:${var.ns}:api" })`) + `variable "ns" { default = "default" }`,
			"terraform.tfvars": "other = \"payment\"\nns = \"payment\" # here\n",
		}},
		"a template file": {trust, subject, files{
			"main.tf":    role(`templatefile("${path.module}/trust.json", { o = "x", name = "api" })`),
			"trust.json": "{\n\"${o}:aud\": \"sts\",\n\"${o}:sub\": \"system:serviceaccount:payment:${name}\" # here\n}",
		}},
		"a template's variable": {trust, subject, files{
			"main.tf":    role("templatefile(\"trust.json\", {\n unused = \"payment\"\n ns = \"payment\" # here\n})"),
			"trust.json": `{"o:sub": "system:serviceaccount:${ns}:api"}`,
		}},
		"a plain file": {trust, subject, files{"main.tf": role(`file("trust.json")`), "trust.json": "{\n\"o:sub\":\n\"system:serviceaccount:payment:api\" # here\n}"}},
		"the instance's own entry": {
			tflocate.Target{Resource: tflocate.Step{Name: "aws_iam_role.r", Key: "b"}, Attribute: trust.Attribute}, subject,
			files{"main.tf": `resource "aws_iam_role" "r" {
				for_each = { for k, v in local.apps : k => v if v.on }
				assume_role_policy = jsonencode({ "o:sub" = "system:serviceaccount:${each.value.ns}:api" })
			}
			locals { apps = {
				a = { ns = "payment" }
				b = { ns = "payment" } # here
			} }`},
		},
		"a key with a scheme": {trust, key, files{"main.tf": role(`jsonencode({ Condition = { StringEquals = {
			"${local.o}:aud" = "sts.amazonaws.com"
			"${local.o}:sub" = "system:serviceaccount:payments:api" # here
			} } })`) + `locals { o = "https://oidc.example/id/A" }`}},
		"a downloaded module's argument": {inModule, subject, files{".terraform/modules/irsa/main.tf": irsaModule, "main.tf": `module "irsa" {
			name = "payment"
			providers_by_name = { main = {
				arn = module.eks.arn
				accounts = ["payment:api"] # here
			} }
		}`}},
		"a reference as the argument": {inModule, principal, files{".terraform/modules/irsa/main.tf": irsaModule, "main.tf": `module "irsa" {
			providers_by_name = { main = {
				accounts = ["payments:api"]
				arn = module.old.arn # here
			} }
		}`}},
		"nothing of the user's":       {inModule, subject, files{".terraform/modules/irsa/main.tf": irsaModule, "main.tf": "\nmodule \"irsa\" { # here\n name = \"x\"\n}"}},
		"a module without its source": {inModule, subject, files{"main.tf": "module \"irsa\" {\n name = \"x\"\n accounts = [\"payment:api\"] # here\n}"}},
		"nested calls": {target("aws_iam_role.r", "assume_role_policy", tflocate.Step{Name: "app"}, irsa), subject, files{
			".terraform/modules/app.irsa/main.tf": irsaModule,
			"modules/app/main.tf":                 `module "irsa" { providers_by_name = { main = { accounts = ["${var.namespace}:${var.name}"] } } }`,
			"main.tf":                             "module \"app\" {\n name = \"api\"\n namespace = module.names.namespace\n}\nmodule \"names\" {}",
			"modules/names/main.tf":               "output \"namespace\" {\n value = \"payment\" # here\n}",
		}},
		"the argument of an own module": {inModule, subject, files{"modules/irsa/main.tf": ownModule, "main.tf": "module \"irsa\" {\n namespace = \"payment\" # here\n}"}},
		"the text of an own module": {
			inModule, fault(finding.TrustSubjectMismatch, "", "system:serviceaccount:payments:api", "system:serviceaccount:payments:web"),
			files{"modules/irsa/main.tf": strings.Replace(ownModule, `:api"`, `:api" # here`, 1), "main.tf": `module "irsa" { namespace = "payments" }`},
		},
		"the statement that is too broad": {trust, fault(finding.TrustTooBroad, "Statement[1]", "", ""), files{"main.tf": role(`<<EOT
{"Statement": [
  {"Condition": {"StringLike": {"o:sub": "system:serviceaccount:a:*"}}},
  { # here
   "Principal": {"Federated": "${local.p}"}}]}
EOT`)}},
		"a permission's resource": {
			target("aws_iam_policy.p", "policy"), fault(finding.ActionDenied, "Statement[1].Resource", "arn:aws:s3:::invoices", "arn:aws:s3:::invoices/a"),
			files{"main.tf": `resource "aws_iam_policy" "p" { policy = data.aws_iam_policy_document.d.json }
			data "aws_iam_policy_document" "d" {
				statement { resources = ["arn:aws:s3:::invoices"] }
				statement {
					actions   = ["s3:GetObject"]
					resources = [aws_s3_bucket.b.arn] # here
				}
			}`},
		},
		"an annotation": {target("kubernetes_service_account.a", "metadata annotations "+facts.RoleAnnotation), facts.BindingClue(), files{"main.tf": `
			resource "kubernetes_service_account" "a" {
				metadata {
					annotations = {
						team = "api"
						"eks.amazonaws.com/role-arn" = aws_iam_role.r.arn # here
					}
				}
			}`}},
		"a set entry": {target("helm_release.h", ""), wrongARN, files{"main.tf": `resource "helm_release" "h" {
			name = "api"
			set = [
				{ name = "serviceAccount.name", value = "api" },
				{ name = "serviceAccount.annotations.eks\\.amazonaws\\.com/role-arn", value = "arn:aws:iam::${local.id}:role/api" }, # here
			]
		}`}},
		"Helm values": {target("helm_release.h", "values"), facts.BindingClue(), files{"main.tf": `resource "helm_release" "h" {
			values = [<<-EOT
				serviceAccount:
				  name: api
				  annotations:
				    eks.amazonaws.com/role-arn: ${aws_iam_role.r.arn} # here
				EOT
			]
		}`}},
		"an association's namespace": {target("aws_eks_pod_identity_association.a", ""), fault(finding.BindingUnmatched, "", "payments/api", "payment/api"), files{"main.tf": `
			resource "aws_eks_pod_identity_association" "a" {
				cluster_name    = "payment"
				service_account = "api"
				namespace       = "payment" # here
			}`}},
		"a loop of locals": {trust, subject, files{"main.tf": role("local.a # here") + "locals {\n a = [local.b, local.b]\n b = [local.a, local.a]\n}"}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, lineEnd := range []string{"\n", "\r\n"} {
				tree, want := c.files.tree(t, lineEnd)
				if got, _ := tflocate.NewFinder(tree).Find(c.target, c.clue); got != want {
					t.Errorf("with %q, got %v, want %v", lineEnd, got, want)
				}
			}
		})
	}
}
