package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const (
	boundAccount = "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: api\n  namespace: shop\n  annotations:\n" +
		"    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/api\n"
	plainAccount = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: web, namespace: shop}\n"
	doesNotParse = "data:\n  a: [\n"
)

func TestABrokenFileInAFolder(t *testing.T) {
	const settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\n"
	for name, c := range map[string]struct {
		file, text, says string
		exit             int
	}{
		"no identity":     {"c.yaml", settings + doesNotParse, "- broken file (c.yaml:", 0},
		"names a role":    {"c.yaml", settings + "role: arn:aws:iam::111122223333:role/a\n" + doesNotParse, "? broken file (c.yaml:", 3},
		"a binding":       {"sa.yaml", boundAccount + doesNotParse, "sa.yaml:", 2},
		"saved output":    {"all.yaml", "apiVersion: v1\nitems:\n- kind: ConfigMap\n" + doesNotParse, "all.yaml:", 2},
		"test data":       {"pkg/testdata/sa.yaml", boundAccount + doesNotParse, "? broken file", 0},
		"placeholders":    {"sa.yaml", boundAccount + "x: %NAME%\n", "? broken file (sa.yaml:8)", 3},
		"empty":           {"out/rendered.yaml", "", "? empty file", 3},
		"empty test data": {"testdata/a.yaml", "", "Skipped 1 file", 0},
	} {
		t.Run(name, func(t *testing.T) {
			inRepository(t, map[string]string{"web.yaml": plainAccount, c.file: strings.ReplaceAll(c.text, "\n", "\r\n")})
			run(t, "doctor", "-f", ".", "--allow-unknown").want(c.exit, c.says)
			run(t, "doctor", "-f", "web.yaml", "-f", c.file).want(2)
		})
	}
}

func TestAChartsTemplatesGetOneLine(t *testing.T) {
	files := map[string]string{"web.yaml": plainAccount}
	for _, chart := range []string{"a", "b"} {
		files[chart+"/Chart.yaml"] = "apiVersion: v2\nname: " + chart + "\n"
		files[chart+"/templates/c.yaml"] = "apiVersion: v1\nkind: ConfigMap\n" + doesNotParse
	}
	inRepository(t, files)
	run(t, "doctor", "-f", ".").want(0, "- chart templates (a, b)")

	files["b/templates/sa.yaml"] = boundAccount
	inRepository(t, files)
	run(t, "doctor", "-f", ".").want(3, "? chart templates (b)").lacks("shop/api")

	files["rendered.yaml"] = "# Source: b/templates/sa.yaml\n" + boundAccount
	inRepository(t, files)
	run(t, "doctor", "-f", ".").want(3, "shop/api").lacks("? chart templates")
}

func TestWithoutIAMTheReportListsBindingsAndOneNextStep(t *testing.T) {
	var accounts []string
	for i := range 20 {
		accounts = append(accounts, strings.ReplaceAll(boundAccount, "api\n", fmt.Sprintf("app%02d\n", i)))
	}
	inRepository(t, map[string]string{"sa.yaml": strings.Join(accounts, "---\n")})
	run(t, "doctor", "-f", ".").
		want(3, "shop/app00 -> arn:aws:iam::111122223333:role/app00", "sa.yaml:7", "and 12 more bindings", "add --live").
		lacks("app19", "aws iam get-role")
	run(t, "doctor", "-f", ".", "--all").want(3, "role/app19", "aws iam get-role").lacks("more")
	run(t, "doctor", "-f", ".", "-o", "markdown").want(3, "| ? | shop/app19 |")
	if o, report := doctor(t, "-f", "."); report.Identities[0].Origin.Line != 7 {
		t.Errorf("want the binding's line in %s", o)
	}
}

func TestAnOldVersionMattersOnlyIfItTurnsToAWS(t *testing.T) {
	const source = "apiVersion: source.toolkit.fluxcd.io/v1alpha1\nkind: Bucket\nmetadata: {name: b, namespace: shop}\nspec: {provider: %s}\n"
	inRepository(t, map[string]string{"web.yaml": plainAccount, "b.yaml": fmt.Sprintf(source, "generic")})
	run(t, "doctor", "-f", ".").want(0)
	inRepository(t, map[string]string{"web.yaml": plainAccount, "b.yaml": fmt.Sprintf(source, "aws")})
	run(t, "doctor", "-f", ".").want(3, "does not know the version")
}

func TestWhatOverlaysShareIsPrintedOnce(t *testing.T) {
	files := map[string]string{
		"base/kustomization.yaml":  "resources: [sa.yaml]\n",
		"base/sa.yaml":             strings.Replace(boundAccount, "111122223333", "1", 1),
		"quiet/kustomization.yaml": "resources: [sa.yaml]\n",
		"quiet/sa.yaml":            plainAccount,
	}
	for i := range 30 {
		files[fmt.Sprintf("overlays/e%02d/kustomization.yaml", i)] = "resources: [../../base]\n"
	}
	inRepository(t, files)
	o := run(t, "doctor", "-f", ".").want(1, "24 more environments, and 1 environment with no AWS identity", "base/sa.yaml:7", "and 27 more")
	if strings.Count(o.out, "error[") != 1 || strings.Count(o.out, "\n") > 30 {
		t.Errorf("want one finding on one screen from %s", o)
	}
	run(t, "doctor", "-f", ".", "--all").want(1, "overlays/e29", "quiet")
	if o, report := doctor(t, "-f", "."); len(report.Findings) != 30 || len(report.Clusters) != 31 {
		t.Errorf("want every finding and environment from %s", o)
	}
}
