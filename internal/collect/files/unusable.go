package files

import (
	"bytes"
	"errors"
	"path/filepath"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/tfsource"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/input"
)

var (
	helmValues   = document.Cause{What: "Helm values file", Is: "is part of a Helm chart, not a manifest", Remedy: document.Template.Remedy}
	errorMessage = document.Cause{
		What: "failed output", Is: "holds an error message where a command's output should be", Remedy: "run that command again", Damaged: true,
	}
	table = document.Cause{
		What: "table", Is: "is a table for people to read", Remedy: "save it with `kubectl get -o yaml` or `aws --output json`",
	}
	empty       = document.Cause{What: "empty file", Is: "is empty", Remedy: "check that the command that wrote it succeeded", Damaged: true}
	otherFormat = document.Cause{What: "file", Remedy: "irsactl does not read this format; give what it renders or plans"}
)

var (
	terraformBlock = input.Pattern(`(?m)^(resource|module|terraform|data|provider) ["{]`)
	commandError   = input.Pattern(`^[\s╷│]*(An error occurred|aws: |Error from server|error: |Error: |Unable to locate credentials|Unable to connect to the server)`)
	tableHeading   = input.Pattern(`^(NAMESPACE|NAME) {2,}|^Name: {2,}|^ROLES?\t`)
	chartValues    = input.Pattern(`(?m)^(serviceAccount|replicaCount|fullnameOverride|USER-SUPPLIED VALUES|COMPUTED VALUES):`)
	promptLine     = input.Pattern(`^(?:[$%>❯➜] |PS [^\n>]*> |\S+@\S+[^\n]*[$#%] |(?:kubectl|helm|aws|terraform|tofu) \w)`)
	warningLine    = input.Pattern(`^(?:(?i:warn(?:ing)?|note|info)\b|[WEI]\d{4} |\w+\.go:\d+: |\S+: \w+Warning: )`)
)

// explainUnread says what a file that gave no facts seems to be.
func explainUnread(file document.Value, head []byte, read *contents, err error) error {
	_, malformed := errors.AsType[document.SyntaxError](err)
	start := bytes.TrimLeft(head, " \r\n")
	first := document.Value{Raw: head, File: file.File, Line: 1}.At(int64(len(head) - len(start)))
	switch name := strings.ToLower(filepath.Base(file.File)); {
	case err != nil && !malformed:
		return err
	case bytes.HasPrefix(head, []byte("[command]")):
		return hint.With(file.Fault("the output has the log lines of setup-terraform's wrapper in it"),
			"set terraform_wrapper: false in the workflow")
	case terraformBlock().Match(head):
		return document.Unusable(file, tfsource.SourceFile)
	case commandError().Match(head):
		return document.Unusable(file, errorMessage)
	case tableHeading().Match(head):
		return document.Unusable(file, table)
	case malformed && promptLine().Match(start):
		return document.SyntaxError{Err: hint.With(first.Fault("a prompt or a command stands above the data"), "delete that line")}
	case malformed && warningLine().Match(start):
		return document.SyntaxError{Err: hint.With(first.Fault("a warning stands above the data"),
			"delete that line, and save the output without 2>&1")}
	case malformed:
		return err
	case read.notes().Skipped.Objects == 0:
		return document.Unusable(file, empty)
	case strings.HasPrefix(name, "values"), name == "chart.yaml", chartValues().Match(head):
		return document.Unusable(file, helmValues)
	}
	return hint.With(document.UnusableError{At: file}, readable())
}
