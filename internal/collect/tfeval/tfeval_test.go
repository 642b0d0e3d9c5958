package tfeval

import (
	"fmt"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/tfsource"
	"github.com/irsactl/irsactl/internal/facts"
)

const (
	unknown = facts.AfterApply
	issuer  = "oidc.eks.eu-west-1.amazonaws.com/id/(new aws_eks_cluster.c)"
	roles   = "arn:aws:iam::111122223333:role/"
)

const root = `
variable "port" { type = number }
resource "aws_eks_cluster" "c" { name = "prod" }
resource "aws_vpc" "v" { cidr_block = "not what the plan says" }
resource "aws_iam_role" "named" { for_each = toset(["a", "b"]) }
resource "aws_iam_role" "generated" { name_prefix = "api-" }
resource "aws_iam_role" "none" { count = 0 }
resource "aws_iam_role" "untargeted" { count = 1 }
resource "time_sleep" "wait" { triggers = { issuer = local.issuer } }
data "aws_eks_cluster" "same" { name = aws_eks_cluster.c.id }
data "aws_eks_cluster" "other" { name = "elsewhere" }
data "aws_iam_role" "generated" { name = aws_iam_role.generated.name }
locals {
  issuer = aws_eks_cluster.c.identity[0].oidc[0].issuer
  loop   = local.pool
  pool   = local.loop
}
module "m" {
  count  = 2
  given  = { name = "m${count.index}" }
  strict = null
}
module "absent" {}
`

const child = `
variable "given" { type = object({ name = string, path = optional(string, "/") }) }
variable "strict" {
  default  = "default"
  nullable = false
}
output "text" { value = "${var.given.path}${var.given.name} ${var.strict} ${path.module}" }
`

type noGuesses struct{}

func (noGuesses) Attribute(_ *Instance, _ string, planned cty.Value, _ Reader) cty.Value {
	return planned
}
func (noGuesses) Sets(*Instance, string) bool             { return false }
func (noGuesses) Output(string, string, Reader) cty.Value { return cty.DynamicVal }

func raw(text string) document.Value { return document.Value{Raw: []byte(text)} }

// evaluate returns the attribute "a" of a resource with the given body, of which the plan has after and marks.
func evaluate(t *testing.T, more, body, after, marks string) Result {
	t.Helper()
	plan := NewPlan(raw(`{"port":{"value":"80"}}`).Members())
	for _, i := range [][4]string{
		{"aws_eks_cluster.c", "", `{"name":"prod"}`, `{"identity":true,"id":true}`},
		{"aws_vpc.v", "", `{"cidr_block":"10.0.0.0/8"}`, `{"id":true}`},
		{"aws_iam_role.named", `"b"`, `{"name":"b","path":"/team/"}`, `{"arn":true}`},
		{"aws_iam_role.named", `"a"`, `{"name":"a","path":"/"}`, `{"arn":true}`},
		{"aws_iam_role.generated", "", `{"name_prefix":"api-"}`, `{"arn":true,"name":true}`},
		{"time_sleep.wait", "", `{"triggers":{}}`, `{"triggers":{"issuer":true}}`},
		{"data.aws_eks_cluster.same", "", `{}`, `{"name":true,"identity":true}`},
		{"data.aws_eks_cluster.other", "", `{"name":"elsewhere"}`, `{"identity":true}`},
		{"data.aws_iam_role.generated", "", `{}`, `{"name":true,"arn":true}`},
		{"test.t", "", after, marks},
	} {
		name, isData := strings.CutPrefix(i[0], "data.")
		kind, _, _ := strings.Cut(name, ".")
		plan.Add(&Instance{Local: i[0], Type: kind, IsData: isData, Key: raw(i[1]), Values: raw(i[2]), Unknown: raw(i[3])})
	}
	tree := &tfsource.Tree{Modules: map[string]*tfsource.Module{}, Missing: map[string]string{"absent": "run terraform init"}}
	for key, text := range map[string]string{"": root + more + "\nresource \"test\" \"t\" {\n" + body + "\n}", "m": child} {
		var err error
		if tree.Modules[key], err = tfsource.Parse(key, []tfsource.File{{Name: "main.tf", Text: []byte(text)}}); err != nil {
			t.Fatal(err)
		}
	}
	home := func(*Instance) Home {
		return Home{Account: facts.NewAccount("aws", "111122223333"), Region: "eu-west-1"}
	}
	return New(Input{Plan: plan, Source: tree, Home: home, Guesser: noGuesses{}}).Attribute("test.t", "a")
}

func expression(t *testing.T, more, text string) Result {
	t.Helper()
	return evaluate(t, more, "a = "+text, `{}`, `{"a":true}`)
}

func wantTexts(t *testing.T, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		result := expression(t, "", text)
		if got := ShownText(result.Value); got != want {
			t.Errorf("%s is %q (%s), want %q", text, got, result.Why, want)
		}
	}
}

func TestExpressions(t *testing.T) {
	wantTexts(t, map[string]string{
		`"${replace(local.issuer, "https://", "")}:sub"`: issuer + ":sub",
		`time_sleep.wait.triggers["issuer"]`:             "https://" + issuer,
		`aws_vpc.v.cidr_block`:                           "10.0.0.0/8",
		`var.port == 80`:                                 "true",
		`module.m[1].text`:                               "/m1 default m",
		`join(",", module.m[*].text)`:                    "/m0 default m,/m1 default m",
		`aws_iam_role.generated.arn`:                     roles + "api-(new aws_iam_role.generated)",
		`data.aws_iam_role.generated.arn`:                roles + "api-(new aws_iam_role.generated)",
		`"vpc ${aws_vpc.v.id}"`:                          "vpc " + unknown,
		`try(aws_iam_role.none[0].arn, "none")`:          "none",
		`try({ a = aws_vpc.v.id }.b, "none")`:            "none",
		`can(aws_iam_role.named["c"])`:                   "false",
		`local.issuer == null ? "no" : "yes"`:            "yes",

		`data.aws_eks_cluster.same.identity[0].oidc[0].issuer`:                   "https://" + issuer,
		`join(" ", [for role in aws_iam_role.named : role.arn])`:                 roles + "a " + roles + "team/b",
		`jsonencode({ for k, r in aws_iam_role.named : "all" => k... })`:         `{"all":["a","b"]}`,
		`"%{for k, r in aws_iam_role.named}%{if k != "a"}${k}%{endif}%{endfor}"`: "b",
		`jsonencode([for a in [1, 2] : [for b in [10] : a + b]])`:                "[[11],[12]]",
	})
}

func TestNothingHidesWhatIsNotKnown(t *testing.T) {
	cases := map[string]string{}
	for _, text := range []string{
		`try(aws_vpc.v.id, "x")`, `try(aws_vpc.v.unheard_of, "x")`, `try(aws_iam_role.untargeted[0].arn, "x")`, `try(module.absent.arn, "x")`,
		`try(unheard_of("a"), "x")`, `try(local.undeclared, "x")`, `try(local.loop, "x")`, `try("a${aws_vpc.v.id.b}", "x")`,
		`try(jsondecode("a${aws_vpc.v.id}"), "x")`, `try({ (local.issuer) = 1 }["a"], "x")`, `try({ "a${aws_vpc.v.id}" = 1 }.ab, "x")`,
		`try({ a = 1 }[local.issuer], "x")`, `try(file("absent"), "x")`, `try(terraform.workspace, "x")`,
		`can(aws_vpc.v.id.a)`, `coalesce(aws_vpc.v.id, "x")`, `lookup(aws_vpc.v, "id", "x")`, `lookup({ a = 1 }, aws_vpc.v.id, "x")`,
		`data.aws_eks_cluster.other.identity[0].oidc[0].issuer == local.issuer`, `md5(local.issuer)`, `substr(local.issuer, -4, 4)`, `"a%{if aws_vpc.v.id == ""}b%{endif}"`,
		`length([for id in [aws_vpc.v.id] : id if id != ""])`, `data.aws_eks_cluster.other.identity[0].oidc[0].issuer`,
	} {
		cases[text] = unknown
	}
	wantTexts(t, cases)
}

// chain declares locals l0 to ln, each built from the one before.
func chain(n int, format string) string {
	text := "locals {\nl0 = \"0123456789\"\n"
	for i := range n {
		text += fmt.Sprintf("l%d = %s\n", i+1, strings.ReplaceAll(format, "LAST", fmt.Sprint("local.l", i)))
	}
	return text + "}"
}

func TestAnUnknownSaysWhy(t *testing.T) {
	for _, test := range []struct{ more, text, why string }{
		{"", `local.loop`, "main.tf:15: local.loop depends on itself"},
		{"", `module.absent.arn`, "run terraform init"},
		{"", `upper(aws_vpc.v.id)`, "only apply gives aws_vpc.v.id"},
		{"", `md5(local.issuer)`, "AWS chooses"},
		{"", `templatefile("t", {})`, "add the folder"},
		{chain(3000, "LAST"), `local.l3000`, "expressions deep"},
		{chain(19, "[LAST, LAST]"), `local.l19`, "too large"},
	} {
		if got := expression(t, test.more, test.text); got.Value.IsWhollyKnown() || !strings.Contains(got.Why, test.why) {
			t.Errorf("%s: the reason is %q, want %q", test.text, got.Why, test.why)
		}
	}
}

func TestTheBlocksOfASetArePairedByWhatIsKnown(t *testing.T) {
	body := `dynamic "a" {
  for_each = aws_iam_role.named
  content {
    name = a.key
    arn  = a.value.arn
  }
}`
	result := evaluate(t, "", body, `{"a":[{"name":"b","type":""},{"name":"a","type":""}]}`, `{"a":[{"arn":true},{"arn":true}]}`)
	blocks, _ := Items(result.Value)
	got := map[string]string{}
	for _, block := range blocks {
		got[textIn(block, "name")] = textIn(block, "arn")
	}
	if len(got) != 2 || got["a"] != roles+"a" || got["b"] != roles+"team/b" {
		t.Errorf("got %v", got)
	}
}

func TestAListKeepsWhatOnlyThePlanKnows(t *testing.T) {
	result := evaluate(t, "", `a = [file("absent"), aws_iam_role.named["a"].arn]`, `{"a":["text",null]}`, `{"a":[false,true]}`)
	if want := cty.TupleVal([]cty.Value{cty.StringVal("text"), cty.StringVal(roles + "a")}); !result.Value.RawEquals(want) {
		t.Errorf("got %#v", result.Value)
	}
}

func TestAnAddressMayHaveAnyKey(t *testing.T) {
	for _, key := range []string{"a.b", `a"].module.x["`, `a\`, "${a}", "é\n"} {
		suffix := keySuffix(cty.StringVal(key))
		parent, call, got := SplitModule("module.a[0].module.b" + suffix)
		if parent != "module.a[0]" || call != "b" || !parseKey(got).RawEquals(cty.StringVal(key)) {
			t.Errorf("%s gave %s, %s, %s", suffix, parent, call, got)
		}
	}
}
