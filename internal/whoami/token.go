package whoami

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/token"
	"github.com/irsactl/irsactl/internal/tokencheck"
)

func (a *attempt) checkToken(link string) bool {
	variable, question := facts.EnvWebIdentityToken, tokencheck.TokenQuestion{ForSTS: true}
	// Only the agent needs its token to be a ServiceAccount's.
	anyToken := false
	if a.result.Source == finding.SourceContainer {
		variable, question = facts.EnvContainerToken, tokencheck.TokenQuestion{Audience: facts.PodIdentityService}
		anyToken = !slices.Contains(agentHosts, a.agent().url.Hostname())
	}
	path := os.Getenv(variable)
	unusable := func(detail, help string) bool {
		return a.stop(link, detail, finding.Finding{Check: finding.TokenNotMounted, Message: "there is no token to send: " + detail, Help: help})
	}
	const remount = "mount the projected token there, or leave the variable to the webhook and re-create the pod"
	switch {
	case path == "" && (anyToken || a.env.ContainerAuthorizationToken != ""):
		return a.pass(link, "no file is named")
	case path == "":
		return unusable(variable+" is not set", remount)
	}
	text, err := readToken(path)
	path = a.clean(path)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return unusable(fmt.Sprintf("user %d may not read %s", os.Getuid(), path),
			"set fsGroup in the pod's securityContext, or widen the volume's defaultMode")
	case err != nil:
		return unusable(fmt.Sprintf("cannot read %s: %s", path, a.cause(err)), remount)
	}
	a.secrets = append(append(a.secrets, text), strings.Split(text, ".")...)
	decoded, err := token.Parse(text)
	switch {
	case err != nil && anyToken:
		return a.pass(link, path+" is not a JWT, which only the Pod Identity agent needs")
	case err != nil:
		return unusable(path+" does not hold a token", remount)
	}
	a.result.Token = finding.OwnToken{
		File: path, Kind: string(decoded.Kind), Subject: decoded.Subject, ServiceAccount: decoded.ServiceAccount, Pod: decoded.Pod,
		Issuer: decoded.Issuer, Audiences: decoded.Audiences, Expires: decoded.Expires,
	}
	return a.judgeToken(link, decoded, question)
}

func (a *attempt) judgeToken(link string, t *token.Token, question tokencheck.TokenQuestion) bool {
	detail := fmt.Sprintf("%s, for %s", cmp.Or(t.ServiceAccount.String(), t.Subject), cmp.Or(strings.Join(t.Audiences, ", "), "no audience"))
	for _, fault := range tokencheck.CheckToken(index.New(&facts.Snapshot{}, a.Now), t, question).Findings {
		if fault.Check == finding.TokenExpired {
			fault.Help = "check the node's clock, and that the file is not a copy or a subPath mount, which the kubelet never renews"
			return a.stop(link, detail+", is not valid now", fault)
		}
		a.doubts = append(a.doubts, fault)
	}
	if !t.Expires.IsZero() {
		detail += ", expires in " + finding.Span(t.Expires.Unix()-a.Now.Unix())
	}
	return a.pass(link, detail)
}

// readToken opens only a plain file, since a pipe would never end.
func readToken(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a plain file")
	case info.Size() > token.MaxSize:
		return "", errors.New("it is too large to be a token")
	}
	text, err := os.ReadFile(path)
	return strings.TrimSpace(string(text)), err
}
