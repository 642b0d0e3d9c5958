package whoami

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

const (
	stepTimeout = 5 * time.Second
	// ecsEndpoint is what a relative URI is relative to.
	ecsEndpoint = "http://169.254.170.2"
)

var agentHosts = []string{"169.254.170.23", "fd00:ec2::23"}

// endpoint is STS, or the container endpoint.
type endpoint struct {
	url               *url.URL
	isSTS, overridden bool
}

// String leaves out the parts that may hold a password.
func (e endpoint) String() string { return e.url.Scheme + "://" + e.url.Host }

func (a *attempt) containerURI() string {
	if a.env.ContainerCredentialsRelativePath != "" {
		return ecsEndpoint + a.env.ContainerCredentialsRelativePath
	}
	return a.env.ContainerCredentialsEndpoint
}

func (a *attempt) agent() endpoint {
	parsed, err := url.Parse(a.containerURI())
	if err != nil {
		// The SDK refuses it when it loads.
		return endpoint{url: &url.URL{}}
	}
	return endpoint{url: parsed}
}

// proxyFor reads the environment each time, which net/http does only once.
func proxyFor(target *url.URL) (*url.URL, error) {
	return httpproxy.FromEnvironment().ProxyFunc()(target)
}

// firstHop is the host that the process itself connects to.
func (e endpoint) firstHop() (host, port string, proxied bool) {
	hop := e.url
	if proxy, _ := proxyFor(hop); proxy != nil {
		hop, proxied = proxy, true
	}
	ports := map[string]string{"https": "443", "socks5": "1080", "socks5h": "1080"}
	return hop.Hostname(), cmp.Or(hop.Port(), ports[hop.Scheme], "80"), proxied
}

// wayTo takes a function, since the endpoint is known only once the SDK has loaded. A step that does not apply adds no link.
func (a *attempt) wayTo(name string, to func() endpoint) []step {
	connect := step{name + " TCP", func(link string) bool { return a.connect(link, to()) }}
	if name != "STS" {
		return []step{connect}
	}
	return []step{
		{name + " DNS", func(link string) bool { return a.resolve(link, to()) }}, connect,
		{name + " TLS", func(link string) bool { return a.shakeHands(link, to()) }},
	}
}

func (a *attempt) resolve(link string, e endpoint) bool {
	host, _, proxied := e.firstHop()
	if net.ParseIP(host) != nil {
		return true
	}
	ctx, cancel := context.WithTimeout(a.ctx, 2*stepTimeout)
	defer cancel()
	addresses, err := cmp.Or(a.Resolver, net.DefaultResolver).LookupHost(ctx, host)
	if proxied {
		host = "the proxy " + host
	}
	if err == nil {
		return a.pass(link, host+" is "+strings.Join(addresses[:min(len(addresses), 3)], ", "))
	}
	fault := finding.Finding{
		Check: finding.DNSUnavailable, Message: "the pod cannot resolve " + host,
		Help: "check that the cluster's DNS has a ready pod, and that a network policy allows port 53 to it",
	}
	why := "no name server answers"
	if lookup, is := errors.AsType[*net.DNSError](err); is && lookup.IsNotFound {
		why, fault.Help = "there is no such name", "check the region, the pod's dnsPolicy, and any private zone for that name"
		if e.overridden && !proxied {
			fault = overridden("STS is overridden to " + host + ", which does not exist")
		}
	}
	return a.blocked(link, host+": "+why, e, fault)
}

func (a *attempt) connect(link string, e endpoint) bool {
	host, port, proxied := e.firstHop()
	address := net.JoinHostPort(host, port)
	conn, err := (&net.Dialer{Timeout: stepTimeout, Resolver: a.Resolver}).DialContext(a.ctx, "tcp", address)
	if proxied {
		address = "the proxy " + address
	}
	if err != nil {
		return a.blocked(link, address+": "+a.cause(err), e, a.unreachable(e, err))
	}
	_ = conn.Close()
	return a.pass(link, address)
}

// shakeHands sends a bare request with the SDK's client, so that its proxy and its CA bundle apply.
func (a *attempt) shakeHands(link string, e endpoint) bool {
	if e.url.Scheme != "https" {
		return true
	}
	request, err := http.NewRequestWithContext(a.ctx, http.MethodOptions, e.String(), nil)
	var response *http.Response
	if err == nil {
		response, err = a.sdk.HTTPClient.Do(request)
	}
	if err == nil {
		_ = response.Body.Close()
		return a.pass(link, "the certificate of "+e.url.Hostname()+" is trusted")
	}
	fault := a.unreachable(e, err)
	if refused, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		fault.Check, fault.Message = finding.STSUnreachable, "the certificate of "+e.url.Host+" is not trusted"
		fault.Help = "add CA certificates to the image; if a proxy inspects TLS, name its CA in AWS_CA_BUNDLE"
		for _, leaf := range refused.UnverifiedCertificates[:min(1, len(refused.UnverifiedCertificates))] {
			fault.Notes = []string{"it was issued by " + a.clean(leaf.Issuer.String())}
		}
	}
	return a.blocked(link, a.cause(err), e, fault)
}

func (a *attempt) unreachable(e endpoint, err error) finding.Finding {
	_, _, proxied := e.firstHop()
	fault := finding.Finding{Check: finding.STSUnreachable, Message: fmt.Sprintf("the pod cannot reach %s: %s", e, a.cause(err))}
	switch {
	case proxied && e.isSTS:
		fault.Help = "check that the proxy is up and allows STS, or add " + e.url.Hostname() + " to NO_PROXY"
	case proxied:
		fault.Check, fault.Help = finding.AgentProxied, "add "+e.url.Hostname()+" to NO_PROXY"
	case e.overridden && !strings.Contains(e.url.Hostname(), ".amazonaws."):
		return overridden(fmt.Sprintf("STS is overridden to %s, which the pod cannot reach: %s", e, a.cause(err)))
	case e.isSTS:
		fault.Help = "allow egress on port 443; a private cluster needs a VPC endpoint for STS, which serves only the regional host"
	case a.env.ContainerCredentialsRelativePath != "" && slices.ContainsFunc(agentHosts, a.namesAgent):
		fault.Check, fault.Help = finding.CredentialsShadowed, "remove "+facts.EnvRelativeURI+", which comes before the agent"
	default:
		fault.Check = finding.AgentNotReady
		fault.Help = "check that " + facts.AgentName + " is ready on this node, and that a network policy allows egress to it"
	}
	return fault
}

func (a *attempt) namesAgent(host string) bool {
	return strings.Contains(a.env.ContainerCredentialsEndpoint, host)
}

// blocked is only a warning once the credentials are had: the application may never need STS.
func (a *attempt) blocked(link, detail string, e endpoint, fault finding.Finding) bool {
	if e.isSTS && a.result.Source != finding.SourceWebIdentity {
		fault.Severity = finding.Warning
		fault.Notes = append(fault.Notes, "the credentials came without STS; whoami needs it to learn whose they are")
		if a.result.Source == finding.SourceMetadata {
			a.judgeUnnamedNode()
		}
	}
	return a.stop(link, detail, fault)
}
