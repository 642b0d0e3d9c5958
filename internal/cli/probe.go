package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/collect/live"
	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/probe"
	"github.com/irsactl/irsactl/internal/report"
)

func (a *app) probe() *cobra.Command {
	var question probe.Question
	cmd := a.command(&cobra.Command{
		Use:   "probe TARGET",
		Short: "Ask AWS itself, with a token minted for the purpose",
		Long: `Mint a 10-minute token for the target's service account, ask STS for the role
with it, and set the answer beside doctor's. The credentials are discarded, and
the call shows in CloudTrail as the session "irsactl-probe". It also contacts
the cluster's issuer, to compare the keys that it publishes with the cluster's.

Only a node can exchange a Pod Identity token, so there it asks the IAM policy
simulator whether the node's role may.

` + targetsHelp,
		Example: `  irsactl probe deploy/api -n payments
  irsactl probe sa/api -n payments --action s3:GetObject \
    --resource 'arn:aws:s3:::invoices/*'`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeTargets,
	}, textAndJSON, func(args []string) error {
		if question.NodeRole != "" && !facts.IsRoleARN(question.NodeRole) {
			return fmt.Errorf("--node-role %q is not a role ARN", question.NodeRole)
		}
		r, err := a.chainsOf(args, live.Request{Needs: live.Chains})
		if err != nil {
			return err
		}
		// The simulator answers about the calls, and the diagnosis only about the chain.
		question.Calls, r.scope.Calls = r.scope.Calls, nil
		ix := a.index(r)
		diagnosis, err := diagnose.Doctor(ix, r.scope)
		if err != nil {
			return err
		}
		a.progress.set("asking AWS")
		result := probe.Run(a.ctx, r.Result, ix, diagnosis, question)
		a.gate.Apply(diagnosis)
		// AWS's own answer settles what the diagnosis had to leave open.
		a.exit = a.gate.Exit(result.Findings, finding.Summary{Unknown: result.Undecided, NotJudged: diagnosis.Summary.NotJudged, Incomplete: diagnosis.Summary.Incomplete})
		return show(a, result, (*report.Printer).Probe)
	})
	a.addActionFlags(cmd)
	cmd.Flags().StringVar(&question.NodeRole, "node-role", "", "`ARN` of the node's role, outside managed node groups")
	a.addNamespaceFlags(cmd)
	a.addClusterFlags(cmd)
	a.addAccountFlags(cmd)
	a.addGateFlags(cmd)
	return cmd
}
