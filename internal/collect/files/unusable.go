package files

import (
	"errors"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/irsactl/irsactl/internal/hint"
)

// unusableError is a file that is recognised, and needs another command to make
// it readable. With no why, it is not recognised at all.
type unusableError struct {
	at  value
	why string
}

func (e unusableError) Error() string {
	if e.why == "" {
		return e.at.origin().String() + " is not something that irsactl reads"
	}
	return e.at.origin().String() + " " + e.why
}

func unusable(at value, why, remedy string) error { return hint.With(unusableError{at, why}, remedy) }

const (
	renderHelm = "render it first: helm template RELEASE CHART -n NAMESPACE | irsactl doctor -n NAMESPACE -f -"
	showPlan   = "turn it into JSON first: terraform show -json FILE > plan.json"
	readable   = "-f reads manifests, `kubectl get -o json|yaml`, the AWS CLI's JSON or YAML, `terraform show -json` and snapshots"
)

// explainUnread says what a file that gave no facts seems to be.
func explainUnread(file value, head []byte, read *contents, err error) error {
	_, malformed := errors.AsType[syntaxError](err)
	looksLike := func(pattern string) bool { return regexp.MustCompile(pattern).Match(head) }
	switch name := strings.ToLower(filepath.Base(file.file)); {
	case err != nil && !malformed:
		return err
	case looksLike(`^\[command\]`):
		return hint.With(file.fault("the output has the log lines of setup-terraform's wrapper in it"), "set terraform_wrapper: false in the workflow")
	case looksLike(`(?m)^(resource|module|terraform|data|provider) ["{]`):
		return unusable(file, "is Terraform source", "plan it first: terraform plan -out tfplan && terraform show -json tfplan > plan.json")
	case looksLike(`^\s*(An error occurred|aws: |Error from server|error: |Error: |Unable to locate credentials)`):
		return unusable(file, "holds an error message where a command's output should be", "run that command again")
	case looksLike(`^(NAMESPACE|NAME) {2,}|^Name: {2,}|^ROLES?\t`):
		return unusable(file, "is a table for people to read", "save it with `kubectl get -o yaml` or `aws --output json`")
	case malformed && looksLike(`apiVersion|"Roles?"|(?m:^Roles?:)|RoleDetailList|Statement|format_version|irsactlSnapshot|"cluster"|association|OpenIDConnect|ClientIDList|SummaryMap`):
		return err
	case malformed:
		return foreignError{err}
	case read.layers[observed].Skipped.Objects == 0:
		return unusable(file, "is empty", "check that the command that wrote it succeeded")
	case strings.HasPrefix(name, "values"), name == "chart.yaml", looksLike(`(?m)^(serviceAccount|replicaCount|fullnameOverride):`):
		return unusable(file, "is part of a Helm chart, not a manifest", renderHelm)
	}
	return unusable(file, "", readable)
}

// foreignError marks a file that does not parse and shows no sign of being ours.
type foreignError struct{ error }

func (e foreignError) Unwrap() error { return e.error }
