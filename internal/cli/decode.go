package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/collect/kube"
	"github.com/irsactl/irsactl/internal/collect/live"
	"github.com/irsactl/irsactl/internal/container"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/report"
	"github.com/irsactl/irsactl/internal/token"
	"github.com/irsactl/irsactl/internal/tokencheck"
)

type decodeOptions struct {
	at, jwks, role, audience string
	verify                   bool
}

func (a *app) decode() *cobra.Command {
	var o decodeOptions
	cmd := a.command(&cobra.Command{
		Use:   "decode [TOKEN|FILE|-|pod/NAME]",
		Short: "Say what a token is, whose it is, and what it is good for",
		Long: `Decode a token from an argument, a file or standard input. With none of these,
inside a pod, decode the pod's own. Given pod/NAME, print the command that
fetches that pod's token.

It uses no network unless --verify, --role or pod/NAME needs it, and it never
prints the signature.`,
		Example: `  irsactl decode token.jwt
  irsactl decode pod/api-5f6d7c8b9-x2x4z -n payments
  irsactl decode token.jwt --verify --role payments-api`,
	}, textAndJSON, func(args []string) error {
		if len(args) == 1 && !isFile(args[0]) {
			if target, isTarget := knownTarget(args[0]); isTarget && target.Kind != facts.RoleKind {
				return a.printTokenCommand(args)
			}
		}
		return a.decodeToken(args, o)
	})
	flags := cmd.Flags()
	flags.BoolVar(&o.verify, "verify", false, "check the signature, with keys from --jwks, --issuer or the cluster")
	flags.StringVar(&o.jwks, "jwks", "", "`FILE` of public keys to verify with")
	flags.StringVar(&o.role, "role", "", "judge the token against the trust policy of a `ROLE`, or in a file")
	flags.StringVar(&o.audience, "audience", "", "require this `AUDIENCE`")
	flags.StringVar(&o.at, "at", "", "judge it at this `TIME`, in ISO 8601 or Unix seconds")
	a.addNamespaceFlags(cmd)
	a.addSourceFlags(cmd)
	a.addGateFlags(cmd)
	return cmd
}

func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, time.DateOnly} {
		if at, err := time.Parse(layout, strings.ToUpper(text)); err == nil {
			return at, nil
		}
	}
	if seconds, err := strconv.ParseInt(text, 10, 38); err == nil {
		return time.Unix(seconds, 0), nil
	}
	return time.Time{}, hint.With(fmt.Errorf("cannot read --at %q", text), "write it like 2027-01-31T09:00:00Z; without a zone it is UTC")
}

func (a *app) decodeToken(args []string, o decodeOptions) error {
	now, question := a.Now(), tokencheck.TokenQuestion{Audience: o.audience}
	text, err := a.tokenText(args, &question)
	if err != nil {
		return err
	}
	decoded, err := token.Parse(text)
	if err != nil && len(args) == 1 && isFile(args[0]) && args[0] != facts.Stdin {
		err = fmt.Errorf("%s: %w", args[0], err)
	}
	if err == nil && o.at != "" {
		now, err = parseTime(o.at)
	}
	if err == nil && (o.verify || o.jwks != "") {
		if decoded.Kind == token.EKSLogin {
			return errors.New("a login token is not signed with a key, so only STS can verify it")
		}
		question.Keys, err = a.verificationKeys(o.jwks)
		question.Issuer = a.issuer
	}
	r := &reading{Result: &live.Result{Snapshot: &facts.Snapshot{}}}
	if err == nil && o.role != "" {
		r, question.Role, err = a.findRole(o.role)
	}
	if err != nil {
		return err
	}
	result := tokencheck.CheckToken(index.New(r.Snapshot, now), decoded, question)
	a.judge(&result.Findings, &result.Summary)
	finding.Locate(result.Findings, r.locate)
	return show(a, result, (*report.Printer).Token)
}

func (a *app) tokenText(args []string, question *tokencheck.TokenQuestion) (string, error) {
	joined := strings.Join(args, " ")
	read := func(path string) (string, error) {
		text, err := a.readText(path, token.MaxSize)
		return string(text), err
	}
	switch {
	case len(args) == 1 && isFile(joined):
		return read(joined)
	case len(args) > 0 && len(joined) < 200 && !token.Resembles(joined):
		return "", hint.With(fmt.Errorf("%q is neither a file nor a token", joined), "a token starts with eyJ or k8s-aws-v1.")
	case len(args) > 0:
		return joined, nil
	case !a.InTerminal:
		// A pod's standard input is often open and empty.
		if text, err := read(facts.Stdin); err != nil || strings.TrimSpace(text) != "" {
			return text, err
		}
	}
	question.ForSTS = os.Getenv(facts.EnvWebIdentityToken) != ""
	path := cmp.Or(os.Getenv(facts.EnvWebIdentityToken), os.Getenv(facts.EnvContainerToken), facts.APITokenFile)
	if path == facts.APITokenFile && !isFile(path) {
		return "", hint.With(errors.New("no token was given, and this is not a pod"), "give a file, the token itself, or pipe it; for a pod's, run `irsactl decode pod/NAME`")
	}
	return read(path)
}

func (a *app) verificationKeys(jwks string) (token.Keys, error) {
	if jwks == "" && a.issuer != "" {
		return token.FetchKeys(a.ctx, a.issuer)
	}
	text, err := a.keyText(jwks)
	if err != nil {
		return nil, hint.With(err, "--verify takes its keys from --jwks FILE, from --issuer URL, or from the current cluster")
	}
	keys, err := token.ParseKeys(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmp.Or(jwks, "the cluster's keys"), err)
	}
	return keys, nil
}

func (a *app) keyText(jwks string) ([]byte, error) {
	if jwks != "" {
		return a.readText(jwks, token.MaxSize)
	}
	context, err := onlyContext(a.contexts)
	if err != nil {
		return nil, err
	}
	client, err := kube.Connect(a.kubeconfig, context)
	if err != nil {
		// Its hints are about other commands.
		return nil, errors.New(err.Error())
	}
	return client.Keys(a.ctx)
}

// printTokenCommand prints the command that fetches a pod's token, and fetches none.
func (a *app) printTokenCommand(args []string) error {
	r, err := a.chainsOf(args, live.Request{Needs: live.Objects})
	if err != nil {
		return err
	}
	command, err := container.TokenCommand(a.index(r), r.scope)
	if err != nil {
		return err
	}
	// The command is meant to be pasted, and no setting bears on it.
	a.obeyed = ""
	return show(a, tokenCommand{finding.SchemaVersion, command}, func(p *report.Printer, r tokenCommand) { p.Command(0, r.Command) })
}

type tokenCommand struct {
	SchemaVersion int    `json:"schemaVersion"`
	Command       string `json:"command"`
}
