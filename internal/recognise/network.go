package recognise

import (
	"iter"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
)

var (
	unresolved = []string{
		"no such host", "enotfound", "eai_again", "unknownhostexception", "name or service not known", "failure in name resolution",
		"server misbehaving", "failed to resolve '", "could not resolve host", "dns error", "nameresolutionerror", "name does not resolve",
	}
	untrusted = []string{
		"x509:", "certificate verify", "certificate_verify_failed", "pkix path", "local issuer certificate", "self signed certificate",
		"self-signed certificate", "invalid peer certificate",
	}
	unreachable = []string{
		"i/o timeout", "timed out", "connection refused", "deadline exceeded", "could not connect to", "connect timeout", "timeout on endpoint",
		"econnrefused", "etimedout", "no route to host", "network is unreachable", "ehostunreach", "handshake timeout", "connection reset",
		"client.timeout", "failed to open tcp connection", "failed to connect to", "proxyconnect",
	}
	// ownServers are what people run on AWS. Their names end as those of its APIs do.
	ownServers = []string{
		".rds.", ".elb.", ".compute.", ".compute-1.", ".cache.", ".es.", ".kafka.", ".execute-api.", ".redshift.", ".docdb.", ".mq.", ".eks.",
		".neptune.", ".memorydb.", ".efs.", "s3-website",
	}
)

// credentialsRoute is all that a gateway names when its own fetch of credentials fails.
const credentialsRoute = "/aws/credentials/"

// networkError finds a failure to reach the agent or one of AWS's APIs.
func (m *message) networkError() (facts.ErrorKind, string) {
	for _, agent := range []string{"169.254.170.23", "fd00:ec2::23"} {
		if at := m.index(agent); at >= 0 && containsAny(m.around(at, at+len(agent)), unreachable...) {
			return facts.AgentUnreachable, agent
		}
	}
	for at, host := range m.awsHosts() {
		near := m.around(at, at+len(host))
		var kind facts.ErrorKind
		switch {
		case strings.Contains(near, "proxyconnect"):
			kind = facts.HostUnreachable
		case containsAny(near, unresolved...), strings.Contains(near, "lookup "+host) && containsAny(near, unreachable...):
			kind = facts.NameUnresolved
		case strings.Contains(near, "unable to execute http request: "+host):
			// Java's message for an unknown host is the name alone.
			kind = facts.NameUnresolved
		case containsAny(near, untrusted...):
			kind = facts.CertificateRefused
		case containsAny(near, unreachable...):
			kind = facts.HostUnreachable
		default:
			continue
		}
		if strings.HasPrefix(host, "eks-auth.") {
			kind = facts.EKSAuthUnreachable
		}
		return kind, host
	}
	// Of the sources of credentials, only STS has a certificate.
	if (m.fetchesCredentials() || m.has(credentialsRoute)) && m.has(untrusted...) {
		return facts.CertificateRefused, ""
	}
	return "", ""
}

// around returns the words about a host, up to the next address, whose failure would be its own.
func (m *message) around(from, to int) string {
	before, after := tail(m.lower[:from], 120), head(m.lower[to:], 500)
	if next := strings.Index(after, "://"); next >= 0 && !strings.HasPrefix(after[next+len("://"):], m.lower[from:to]) {
		after = after[:next]
	}
	return before + m.lower[from:to] + after
}

// awsHosts yields each host of AWS's that the message shows being called, with its index.
func (m *message) awsHosts() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for _, suffix := range []string{".amazonaws.com", ".api.aws"} {
			for end := 0; ; {
				at := strings.Index(m.lower[end:], suffix)
				if at < 0 {
					break
				}
				start := end + at
				for start > end && isHostByte(m.lower[start-1]) {
					start--
				}
				for end += at; end < len(m.lower) && isHostByte(m.lower[end]); {
					end++
				}
				host := strings.TrimRight(m.lower[start:end], ".")
				if m.isCalled(start, end) && isAPIHost(host) && safe(m.text[start:end]) && !yield(start, host) {
					return
				}
			}
		}
	}
}

func isHostByte(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= '0' && c <= '9' || c == '.' || c == '-'
}

// isCalled tells a host from an audience or an annotation, which look alike.
func (m *message) isCalled(start, end int) bool {
	before := strings.TrimRight(m.lower[:start], " '\"`:=(")
	for _, lead := range []string{"//", "lookup", "host", "enotfound", "eai_again", "exception", " to", "resolve", "request", "for"} {
		if strings.HasSuffix(before, lead) {
			return true
		}
	}
	return strings.HasPrefix(m.lower[end:], ":443")
}

func isAPIHost(host string) bool {
	ours := strings.HasSuffix(strings.TrimSuffix(host, ".cn"), ".amazonaws.com") || strings.HasSuffix(host, ".api.aws")
	return ours && len(host) <= 160 && !containsAny(host, ownServers...) && hostShape().MatchString(host)
}

func (m *message) firstAWSHost() string {
	for _, host := range m.awsHosts() {
		return host
	}
	return ""
}

// callsOnlyOthers knows a store that speaks S3's protocol and is not S3.
func (m *message) callsOnlyOthers() bool {
	return m.has("http://", "https://") && !m.has(".amazonaws.com", "aws.amazon.com", "amazons3\"", "apache.org")
}

// callsAnotherStore knows by name the stores that use S3's codes for their own keys. Any other address might be a link to help.
func (m *message) callsAnotherStore() bool {
	return !m.has(".amazonaws.com") &&
		m.has("//minio", ".aliyuncs.com", "storage.googleapis.com", ".r2.cloudflarestorage.com", ".digitaloceanspaces.com", ".backblazeb2.com")
}

var firstAttempt = input.Pattern(`\battempt[ =:#"]{1,3}1\b`)
