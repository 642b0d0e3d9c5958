package tffunc_test

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/irsactl/irsactl/internal/collect/standin"
	"github.com/irsactl/irsactl/internal/collect/tffunc"
	"github.com/irsactl/irsactl/internal/collect/tfsource"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/golden"
)

const unknown = "unknown"

var templates = map[string]string{
	"hello.tftpl": "Hello, ${upper(name)}!\r\n",
	"loop.tftpl":  `${templatefile("loop.tftpl", {})}${templatefile("loop.tftpl", {})}`,
	"deep.tftpl":  "${" + strings.Repeat("(", 100_000),
}

func readTemplate(path string) (tfsource.File, error) {
	if text, found := templates[path]; found {
		return tfsource.File{Name: path, Text: []byte(text)}, nil
	}
	return tfsource.File{}, fs.ErrNotExist
}

// evaluate returns an expression's value as JSON, with its stand-ins revealed.
func evaluate(t *testing.T, set *standin.Set, source string) string {
	t.Helper()
	expression, problems := hclsyntax.ParseExpression([]byte(source), "", hcl.InitialPos)
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	tffunc.Guard(expression)
	tffunc.Guard(expression)
	value, problems := expression.Value(&hcl.EvalContext{
		Functions: tffunc.Table(tffunc.Env{StandIns: set, Files: readTemplate}),
		Variables: map[string]cty.Value{
			"issuer": cty.StringVal(set.Issuer("c", "eu-west-1")), "region": cty.StringVal(set.Region()), "account": cty.StringVal(set.AccountID()),
			"role":  cty.StringVal("arn:aws:iam::" + set.AccountID() + ":role/x/api-" + set.Suffix("r")),
			"later": cty.DynamicVal, "laters": cty.UnknownVal(cty.List(cty.String)),
			"half":     cty.ObjectVal(map[string]cty.Value{"id": cty.DynamicVal, "name": cty.StringVal("n")}),
			"byRegion": cty.ObjectVal(map[string]cty.Value{set.Region(): cty.True}),
		},
	})
	if problems.HasErrors() {
		return "error"
	}
	if !value.IsWhollyKnown() {
		return unknown
	}
	text, err := stdlib.JSONEncode(value)
	golden.Must(t, err)
	return set.Reveal(text.AsString())
}

func TestFunctionsAgreeWithOpenTofu(t *testing.T) {
	lab.Need(t, "tofu")
	program, err := lab.Program("tofu")
	golden.Must(t, err)
	text, err := os.ReadFile("testdata/expressions.txt")
	golden.Must(t, err)
	var expressions, encoded []string
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		expressions, encoded = append(expressions, line), append(encoded, fmt.Sprintf(`try(jsonencode(%s), "error")`, line))
	}
	console := exec.CommandContext(t.Context(), program, "console")
	console.Dir = t.TempDir()
	console.Env, console.Stderr = []string{"HOME=" + console.Dir, "CHECKPOINT_DISABLE=1"}, t.Output()
	golden.Must(t, os.WriteFile(filepath.Join(console.Dir, "hello.tftpl"), []byte(templates["hello.tftpl"]), 0o600))
	console.Stdin = strings.NewReader(`base64encode(join("\n", [` + strings.Join(encoded, ", ") + "]))\n")
	out, err := console.Output()
	golden.Must(t, err)
	decoded, err := base64.StdEncoding.DecodeString(strings.Trim(string(out), "\"\r\n"))
	golden.Must(t, err)
	answers, set := strings.Split(string(decoded), "\n"), standin.Pair()[0]
	for i, expression := range expressions {
		if got := evaluate(t, set, expression); got != answers[i] {
			t.Errorf("%s is %s, and OpenTofu says %s", expression, got, answers[i])
		}
	}
}

func check(t *testing.T, wanted map[string][]string) {
	t.Helper()
	for _, set := range standin.Pair() {
		for want, expressions := range wanted {
			for _, expression := range expressions {
				if got := evaluate(t, set, expression); got != want {
					t.Errorf("%s is %.200s, want %s", expression, got, want)
				}
			}
		}
	}
}

func TestNoAnswerDependsOnAStandIn(t *testing.T) {
	check(t, map[string][]string{
		`"oidc.eks.eu-west-1.amazonaws.com/id/(new c)"`: {
			`replace(issuer, "https://", "")`, `replace(issuer, "/^https:../", "")`, `trimprefix(issuer, "https://")`, `substr(issuer, 8, -1)`,
			`split("//", issuer)[1]`, `join("/", slice(split("/", issuer), 2, 5))`, `regex("https://(.*)", issuer)[0]`,
			`keys(jsondecode(jsonencode({ (substr(issuer, 8, -1)) = 1 })))[0]`, `formatlist("%s", [substr(issuer, 8, -1)])[0]`,
		},
		`"(new c)"`:       {`substr(issuer, -32, -1)`, `basename(issuer)`, `element(split("/", issuer), 4)`},
		`"(new account)"`: {`provider::aws::arn_parse(role).account_id`, `format("%s", account)`, `coalesce("", account)`},
		`"arn:aws:iam::(new account):role/api-(new r)"`: {
			`provider::aws::trim_iam_role_path(role)`, `provider::aws::arn_build("aws", "iam", "", account, "role/${basename(role)}")`,
		},
		"true": {
			`issuer == issuer`, `issuer != null`, `issuer != ""`, `account != ""`, `role != "*"`, `length(issuer) > 0`, `length(issuer) != 0`,
			`startswith(issuer, "https://")`, `endswith("${issuer}:sub", ":sub")`, `strcontains(issuer, "eks")`, `can(regex("^arn:", role))`,
			`contains([issuer], issuer)`, `byRegion[region]`, `lookup(byRegion, region, false)`, `[issuer] != []`, `length(compact([role])) == 1`,
		},
		"false": {`startswith(issuer, "arn:")`, `contains(["*"], role)`},
		unknown: {
			`issuer == "https://oidc.eks.eu-west-1.amazonaws.com/id/AB"`, `region != "us-east-1"`, `[region] == ["us-east-1"]`, `account > 5`,
			`contains(["us-east-1"], region)`, `index(["us-east-1", region], region)`, `startswith(region, "us-")`, `endswith(issuer, "A")`,
			`strcontains(region, "gov")`, `length(regexall("^cn-", region)) > 0`, `can(regex("^cn-", region))`, `length(region) > 9`,
			`lookup({ us-east-1 = 1 }, region, 2)`, `try({ us-east-1 = 1 }[region], 2)`, `try(byRegion["us-east-1"], 2)`,
			`try(byRegion[lower("US-EAST-1")], 2)`, `lookup(byRegion, "us-east-1", 2)`, `lower(issuer) == "x"`, `sha1(issuer) == "x"`,
			`split("-", region)[0] == "us"`, `format("%.3s", account) == "111"`, `sort([region, "us-east-1"])`, `setsubtract([region], ["us-east-1"])`,
		},
	})
}

func TestTextMayBePartlyUnknown(t *testing.T) {
	check(t, map[string][]string{
		`"a-(known after apply)"`:             {`"a-${later}"`, `format("a-%s", later)`, `join("-", ["a", later])`, `templatestring("a-$${x}", { x = later })`},
		`"{\"id\":\"(known after apply)\"}"`:  {`jsonencode({ id = later })`},
		`"\"id\": \"(known after apply)\"\n"`: {`yamlencode({ id = half.id })`},
		`"Hello, (known after apply)!\r\n"`:   {`templatefile("hello.tftpl", { name = later })`},
		"true":                                {`"a${later}" != ""`, `startswith("a${later}", "a")`, `length("a${later}") > 0`},
		unknown: {
			`"a${later}" == "a${later}"`, `"a${later}" == "ab"`, `"${later}${later}" == ""`, `upper("a${later}")`, `split(" ", "a${later}")`,
			`format("%.3s", later)`, `join(",", laters)`, `jsonencode(later)`, `jsonencode({ a = laters })`, `yamldecode("a: ${later}")`,
			`"a%{ if later }b%{ endif }"`, `"a%{ for x in laters }b%{ endfor }"`, `coalesce("${later}${later}", "b")`,
			`toset(["a${later}", "a${half.id}"])`, `try({ ab = 1 }["a${later}"], 2)`, `try("t${later}" ? 1 : 2, 3)`,
			`try({ "a${later}" = 1 }.ab, 2)`, `try(merge({ "a${later}" = 1 })["ab"], 2)`,
		},
	})
}

func TestTryHidesNoGap(t *testing.T) {
	check(t, map[string][]string{
		`"n"`:  {`try(half, null).name`, `try(half.absent, "n")`},
		"true": {`can(half)`},
		unknown: {
			`try(timestamp(), 1)`, `try(provider::x::y(1), 1)`, `can(cidrhost("x", 1))`, `try(file("absent"), 1)`, `fileexists("absent")`,
			`try(half.id.x, 1)`, `try("a${later.x}", 1)`, `try({ a = later.x, b = 1 }, { b = 2 }).b`, `try(undeclared.x, 1)`,
			`try(templatefile("hello.tftpl", {}), 1)`, `can(later)`,
		},
	})
}

func TestResultsPastTheLimitsAreUnknown(t *testing.T) {
	check(t, map[string][]string{unknown: {
		`setproduct(range(1000), range(1000), range(1000))`, `format("%999999999999s", "a")`, `formatlist("%99999s", range(1000))`,
		`indent(999999999999, "a\nb")`, `replace(format("%99999s", ""), " ", format("%99999s", ""))`, `join(format("%99999s", ""), range(1000))`,
		`templatefile("loop.tftpl", {})`, `templatefile("deep.tftpl", {})`, `jsondecode(replace(format("%99999s", ""), " ", "["))`,
		`yamldecode(replace(format("%99999s", ""), " ", "- "))`,
	}})
}
