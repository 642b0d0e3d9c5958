package cli

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/explain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/input"
	"github.com/irsactl/irsactl/internal/report"
)

// explanation has whichever of its fields the question called for.
type explanation struct {
	SchemaVersion int             `json:"schemaVersion"`
	Checks        []finding.Check `json:"checks,omitzero"`
	Topic         *explain.Topic  `json:"topic,omitzero"`
	Matches       []explain.Match `json:"matches,omitzero"`
}

func (a *app) explain() *cobra.Command {
	return a.command(&cobra.Command{
		Use:   "explain [CHECK|TOPIC|ERROR TEXT|FILE|-]",
		Short: "Teach a check, or rank the causes of an error message",
		Long: `Given a check's id, say what it means and how to mend it. Given an error
message, a log file or a piped log, find the errors of STS, EKS and the SDKs in
it, and list their likely causes; if it knows none of them, it exits 3.

With no argument, list the checks and topics.`,
		Example: `  irsactl explain trust-subject-mismatch
  irsactl explain irsa-vs-pod-identity
  irsactl explain "Not authorized to perform sts:AssumeRoleWithWebIdentity"
  kubectl logs deploy/api -n payments | irsactl explain`,
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			names := finding.CheckIDs()
			for _, topic := range explain.Topics {
				names = append(names, topic.Name)
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
	}, textAndJSON, a.explainText)
}

func (a *app) explainText(args []string) error {
	text := strings.TrimSpace(strings.Join(args, " "))
	result := explanation{SchemaVersion: finding.SchemaVersion}
	if check, found := finding.CheckByID(finding.CheckID(strings.ToLower(text))); found {
		result.Checks = []finding.Check{check}
		return show(a, result, func(p *report.Printer, _ explanation) { p.Check(check) })
	}
	for _, topic := range explain.Topics {
		if strings.EqualFold(text, topic.Name) {
			result.Topic = &topic
			return show(a, result, func(p *report.Printer, _ explanation) { p.Topic(topic) })
		}
	}
	log := io.NopCloser(strings.NewReader(text))
	var err error
	switch {
	case isFile(text):
		log, _, err = a.open(text)
	case text == "" && !a.InTerminal:
		log, _, err = a.open(facts.Stdin)
	}
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	matches, err := explain.Search(input.Text(log))
	switch empty := errors.Is(err, explain.ErrEmpty); {
	case empty && text == "":
		result.Checks = finding.Checks
		return show(a, result, func(p *report.Printer, _ explanation) { p.Catalogue() })
	case empty:
		return hint.With(err, "check that the command that should have printed the log succeeded")
	case err != nil:
		return err
	case len(matches) == 0 && !isFile(text) && regexp.MustCompile(`^[\w-]{1,40}$`).MatchString(text):
		return finding.UnknownCheck(text)
	case len(matches) == 0:
		a.exit = finding.ExitUnknown
	}
	result.Matches = append([]explain.Match{}, matches...)
	return show(a, result, func(p *report.Printer, _ explanation) { p.Matches(matches) })
}
