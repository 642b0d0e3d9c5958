package recognise

import (
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
)

const notAuthorized = "is not authorized to perform"

var layers = []facts.PolicyLayer{
	facts.IdentityPolicy, facts.ResourcePolicy, facts.PermissionsBoundary, facts.SessionPolicy,
	facts.ServiceControlPolicy, facts.ResourceControlPolicy, facts.EndpointPolicy,
}

// denials parses each "User: X is not authorized to perform: A on resource: R because ...".
func (m *message) denials(about facts.Evidence) []facts.Evidence {
	var found []facts.Evidence
	seen := map[facts.Evidence]bool{}
	for at := m.index(notAuthorized); at >= 0; {
		end := len(m.lower)
		from := at + len(notAuthorized)
		next := strings.Index(m.lower[from:], notAuthorized)
		if next >= 0 {
			next += from
			end = next
		}
		e := about
		e.Error, e.Caller = facts.AccessDenied, callerIn(m.text[:at])
		text, lower := head(m.text[from:end], 1500), head(m.lower[from:end], 1500)
		e.Action = actionAt(text)
		if on := strings.Index(head(lower, 120), "on resource"); on >= 0 {
			e.Resource = arnAt(text[on+len("on resource"):])
		}
		for _, layer := range layers {
			if strings.Contains(lower, strings.ToLower(string(layer))) {
				e.DeniedBy = layer
				break
			}
		}
		e.ExplicitDeny = strings.Contains(lower, "explicit deny")
		// An application may use the same words, but not with an ARN, or an action and AWS's code.
		fromAWS := e.Caller != "" || e.Action != "" && (e.Resource != "" || isSTSAction(e.Action) || m.has("accessdenied", "user: anonymous "))
		if fromAWS && !seen[e] {
			seen[e] = true
			found = append(found, e)
		}
		at = next
	}
	return found
}

// domainDenial parses the refusal of OpenSearch's own access control, which names a role and not its session.
func (m *message) domainDenial(e facts.Evidence) []facts.Evidence {
	if !m.has("no permissions for [") {
		return nil
	}
	if e.Caller = callerIn(word(m.after("user [name="))); e.Caller == "" {
		return nil
	}
	e.Error = facts.AccessDenied
	return []facts.Evidence{e}
}

func isSTSAction(action string) bool { return strings.HasPrefix(action, "sts:") }

var (
	bareRefusal = input.Pattern(`: Access Denied\.?(?:[";]| ?$)`)
	storageWord = input.Pattern(`\b(?:s3|bucket|blocks?|object stor(?:e|age)|(?:list|get|put|head|stat|delete|remove)objects?(?:v2)?)\b`)
)

// endsInS3Refusal knows the clients that pass on S3's two words with no code, after their own words about storage.
func (m *message) endsInS3Refusal() bool {
	return m.has(": access denied") && bareRefusal().MatchString(m.text) && storageWord().MatchString(m.lower) && !m.callsAnotherStore()
}
