package container

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/sdk"
)

// AWS documents the IPv6 address in brackets, which Go's parser takes only before a port.
var withoutBrackets = strings.NewReplacer("[fd00:ec2::23]:", "[fd00:ec2::23]:", "[fd00:ec2::23]", "fd00:ec2::23")

// proxy looks for a proxy that would stand between the container and the agent.
func (check *containerCheck) proxy(v sdk.Variables) {
	at := slices.IndexFunc(facts.ProxyVars, func(name string) bool {
		env, _ := check.container.Var(name)
		return check.hasValue(env)
	})
	agent, err := url.Parse(v.Uri.Value)
	if at < 0 || err != nil {
		return
	}
	for _, name := range facts.NoProxyVars {
		env, _ := check.container.Var(name)
		through, _ := (&httpproxy.Config{HTTPProxy: "proxy", NoProxy: withoutBrackets.Replace(env.Value)}).ProxyFunc()(agent)
		if through == nil {
			return
		}
		if env.Hidden {
			check.Unknown(chain.LinkProxy, "a proxy is set, and "+name+" takes its value from somewhere that was not read")
			return
		}
	}
	check.Warn(chain.LinkProxy, finding.Finding{
		Check:   finding.AgentProxied,
		Message: fmt.Sprintf("%s sets %s, and NO_PROXY does not cover the Pod Identity agent", check.place(), facts.ProxyVars[at]),
		Pods:    check.podNames(),
		Origin:  check.pod.Origin(),
		Notes:   []string{"some SDKs bypass the proxy for this call, and others do not"},
		Help:    "add 169.254.170.23 and [fd00:ec2::23] to NO_PROXY",
	})
}
