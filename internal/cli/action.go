package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/input"
	"github.com/irsactl/irsactl/internal/policy"
	"github.com/irsactl/irsactl/internal/sets"
)

var actionName = input.Pattern(`^[A-Za-z0-9-]+:[A-Za-z0-9-]+$`)

// addActionFlags gives a command --action and --resource, which reach its scope as Calls.
func (a *app) addActionFlags(cmd *cobra.Command) {
	actions := cmd.Flags().StringSlice("action", nil, "ask whether the role may do this `ACTION`; repeatable")
	resource := cmd.Flags().String("resource", "", "the `ARN` that --action is about")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if a.calls, err = parseCalls(*actions, *resource); err != nil {
			return err
		}
		return run(cmd, args)
	}
}

func parseCalls(actions []string, resource string) ([]policy.Call, error) {
	switch {
	case resource == "" || resource == "*":
	case len(actions) == 0:
		return nil, errors.New("--resource needs --action")
	case !arn.IsARN(resource):
		return nil, hint.With(fmt.Errorf("--resource %q is not an ARN", resource), "an S3 object's is arn:aws:s3:::BUCKET/KEY")
	}
	var calls []policy.Call
	for _, action := range actions {
		if action = strings.TrimSpace(action); !actionName().MatchString(action) {
			return nil, hint.With(fmt.Errorf("--action %q is not the name of one action", action), "write it as IAM does, with no wildcard, such as s3:GetObject")
		}
		calls = sets.AppendNew(calls, policy.Call{Action: action, Resource: resource})
	}
	return calls, nil
}
