package files

import (
	"bytes"
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/irsactl/irsactl/internal/hint"
)

// cause is a reason why a file that is recognised cannot be read as it is.
type cause struct {
	// what is the sort of file, and is how an error says so.
	what, is, remedy string
	// damaged marks a file that was meant to be read as it is.
	damaged bool
}

const (
	renderHelm = "render it first: helm template RELEASE CHART -n NAMESPACE | irsactl doctor -n NAMESPACE -f -"
	showPlan   = "turn it into JSON first: terraform show -json FILE > plan.json"
	readable   = "-f reads manifests, `kubectl get -o json|yaml`, the AWS CLI's JSON or YAML, `terraform show -json` and snapshots"
)

var (
	template      = cause{what: "template", is: "is a template that has not been rendered", remedy: renderHelm}
	helmValues    = cause{what: "Helm values file", is: "is part of a Helm chart, not a manifest", remedy: renderHelm}
	kustomization = cause{what: "kustomization", is: "is a kustomization, not a manifest", remedy: "build it first: kubectl kustomize FOLDER | irsactl doctor -f -"}
	patch         = cause{
		what: "patch", is: "has a workload with no containers",
		remedy: "it may be cut off, or be a Kustomize patch; build those first: kubectl kustomize FOLDER | irsactl doctor -f -",
	}
	terraformSource = cause{
		what: "Terraform source file", is: "is Terraform source",
		remedy: "plan it first: terraform plan -out tfplan && terraform show -json tfplan > plan.json",
	}
	binaryPlan        = cause{what: "binary plan", is: "is a binary Terraform plan, or another zip file", remedy: showPlan}
	terraformState    = cause{what: "Terraform state file", is: "is Terraform's own state file", remedy: showPlan}
	permissionsPolicy = cause{
		what: "permissions policy", is: "is a permissions policy, not a trust policy",
		remedy: "a role's trust policy is its AssumeRolePolicyDocument, which `aws iam get-role` prints",
	}
	planLog = cause{
		what: "plan log", is: "is the log of `terraform plan -json`, not the plan",
		remedy: "save the plan with -out FILE, then " + showPlan, damaged: true,
	}
	errorMessage = cause{what: "failed output", is: "holds an error message where a command's output should be", remedy: "run that command again", damaged: true}
	table        = cause{what: "table", is: "is a table for people to read", remedy: "save it with `kubectl get -o yaml` or `aws --output json`"}
	empty        = cause{what: "empty file", is: "is empty", remedy: "check that the command that wrote it succeeded", damaged: true}
	cutOff       = cause{what: "cut-off file", remedy: "save it again, and check that the command that wrote it succeeded", damaged: true}
	otherFormat  = cause{what: "file", remedy: "irsactl does not read this format; give what it renders or plans"}
)

// unusableError is a file that needs another command to make it readable. With
// no cause, it is not recognised at all.
type unusableError struct {
	at    value
	cause cause
}

func (e unusableError) Error() string {
	if e.cause.is == "" {
		return e.at.origin().String() + " is not something that irsactl reads"
	}
	return e.at.origin().String() + " " + e.cause.is
}

func unusable(at value, why cause) error { return hint.With(unusableError{at, why}, why.remedy) }

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	terraformBlock = pattern(`(?m)^(resource|module|terraform|data|provider) ["{]`)
	commandError   = pattern(`^[\s╷│]*(An error occurred|aws: |Error from server|error: |Error: |Unable to locate credentials|Unable to connect to the server)`)
	tableHeading   = pattern(`^(NAMESPACE|NAME) {2,}|^Name: {2,}|^ROLES?\t`)
	chartValues    = pattern(`(?m)^(serviceAccount|replicaCount|fullnameOverride|USER-SUPPLIED VALUES|COMPUTED VALUES):`)
	promptLine     = pattern(`^(?:[$%>❯➜] |PS [^\n>]*> |\S+@\S+[^\n]*[$#%] |(?:kubectl|helm|aws|terraform|tofu) \w)`)
	warningLine    = pattern(`^(?:(?i:warn(?:ing)?|note|info)\b|[WEI]\d{4} |\w+\.go:\d+: |\S+: \w+Warning: )`)
)

// explainUnread says what a file that gave no facts seems to be.
func explainUnread(file value, head []byte, read *contents, err error) error {
	_, malformed := errors.AsType[syntaxError](err)
	start := bytes.TrimLeft(head, " \r\n")
	first := value{head, file.file, 1}.at(int64(len(head) - len(start)))
	switch name := strings.ToLower(filepath.Base(file.file)); {
	case err != nil && !malformed:
		return err
	case bytes.HasPrefix(head, []byte("[command]")):
		return hint.With(file.fault("the output has the log lines of setup-terraform's wrapper in it"), "set terraform_wrapper: false in the workflow")
	case terraformBlock().Match(head):
		return unusable(file, terraformSource)
	case commandError().Match(head):
		return unusable(file, errorMessage)
	case tableHeading().Match(head):
		return unusable(file, table)
	case malformed && promptLine().Match(start):
		return syntaxError{hint.With(first.fault("a prompt or a command stands above the data"), "delete that line")}
	case malformed && warningLine().Match(start):
		return syntaxError{hint.With(first.fault("a warning stands above the data"), "delete that line, and save the output without 2>&1")}
	case malformed:
		return err
	case read.layers[observed].Skipped.Objects == 0:
		return unusable(file, empty)
	case strings.HasPrefix(name, "values"), name == "chart.yaml", chartValues().Match(head):
		return unusable(file, helmValues)
	}
	return hint.With(unusableError{at: file}, readable)
}
