package recognise

import (
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
)

// parse returns the innermost exact cause in one message. Only denials can be several.
func parse(raw []byte, e facts.Evidence) []facts.Evidence {
	m := newMessage(raw)
	level := levelOf(m.text)
	if level == info && m.has("if you see", "if you get", "for example", "example:", "such as ", "hint:", "tip:") {
		return nil
	}
	var found []facts.Evidence
	if e.Error = firstOf(answers, m); e.Error == "" {
		found = m.denials(e)
	}
	if e.Error == "" && found == nil {
		found = m.domainDenial(e)
	}
	if found == nil {
		if e.Error == "" && !m.lesserError(&e, level) {
			return nil
		}
		found = []facts.Evidence{e}
	}
	if e.Error == facts.CredentialsInvalid && m.callsAnotherStore() {
		return nil
	}
	for i := range found {
		m.describe(&found[i])
	}
	return found
}

// lesserError finds the errors that routine lines also have, on the way to a provider that works.
func (m *message) lesserError(e *facts.Evidence, level level) bool {
	if m.has("successfully fetched credentials from eks auth") {
		e.Error, e.Resource = facts.RoleAssumed, roleOf(arnAt(m.after("fetched_role_arn")))
		return true
	}
	if level == debug || m.has("context canceled") {
		return false
	}
	e.Error = m.tokenFileError()
	if e.Error == "" {
		e.Error, e.Host = m.networkError()
	}
	// One lost connection proves nothing. If it lasts, the next attempt names the cause.
	if e.Error == facts.HostUnreachable && strings.HasPrefix(e.Host, "sts.") && m.has("retrying", "will retry") {
		switch {
		case firstAttempt().MatchString(m.lower):
			e.Error, e.Host = facts.CredentialsNotFetched, ""
		case level != serious && !m.has("attempt"):
			e.Error = facts.CredentialsNotFetched // The host stays, for the tally to count the attempts.
		}
	}
	if e.Error == "" {
		e.Error = firstOf(troubles, m)
	}
	if strings.Trim(m.lower, " .") == "rate exceeded" {
		e.Error = facts.Throttled // These are AWS's own words only when they stand alone.
	}
	if e.Error == "" {
		e.Error = m.codedRefusal(e)
	}
	if e.Error == "" {
		e.Error = firstOf(wrappers, m)
	}
	if e.Error == "" && m.lacksCredentials(level) {
		e.Error = facts.CredentialsNotFetched
	}
	if e.Error == "" {
		e.Error = m.unlistedError(level)
	}
	if e.Error == facts.MetadataUnreachable && (m.has(" credentials") || level != info && m.has("credentials")) {
		e.Error = facts.NoCredentials
	}
	// A program that only warns of metadata was probing where it runs, and has gone on.
	if e.Error == facts.MetadataUnreachable && level == warning {
		return false
	}
	if e.Error == "" || m.has("falling back", "fall back to", "fallback to", "trying next", "next provider") {
		return false
	}
	if e.Error == facts.CredentialsNotFetched && m.has("could not assume") {
		return true
	}
	return level != info || e.Error != facts.MetadataUnreachable && m.has("error", "err=", `"err"`, "exception", "failed")
}

var credentialsFailed = input.Pattern(`(?:could not|couldn't|cannot|can't|unable to|failed to|error|failed) ` +
	`(?:load|get|fetch|retriev|obtain|resolv|refresh|find|acquir)[a-z]* (?:[a-z]+ ){0,2}(?:aws|iam|sts) credentials`)

// lacksCredentials knows a program's own words for it, so that a wording which no rule has is not taken for health.
func (m *message) lacksCredentials(level level) bool {
	return level != info && m.has(" credentials") && credentialsFailed().MatchString(m.lower)
}

func (m *message) tokenFileError() facts.ErrorKind {
	const folder = "eks.amazonaws.com/serviceaccount"
	at := strings.LastIndex(m.lower, folder)
	if at < 0 {
		at = max(m.index("webidentityerr: unable to read file"), m.index("failed to retrieve jwt from provide"))
	}
	if at < 0 {
		return ""
	}
	switch near := tail(m.lower[:at], 100) + head(m.lower[at:], 400); {
	case containsAny(near, "permission denied", "eacces", "accessdeniedexception: /", "access to the path"):
		return facts.TokenFileDenied
	case containsAny(near, "no such file", "nosuchfile", "enoent", "could not find a part", "could not find file", "does not exist",
		"unable to read file at"):
		return facts.TokenFileMissing
	}
	return ""
}

// fetchesCredentials reports whether the call that failed was to STS.
func (m *message) fetchesCredentials() bool {
	return m.has("webidentityerr", "assumerolewithwebidentity", "assume role using web identity", "operation error sts:")
}

// codedRefusal finds the refusals that have only a code or a status.
func (m *message) codedRefusal(e *facts.Evidence) facts.ErrorKind {
	denied := m.has("accessdenied", "access denied", "aws error access_denied", "unauthorizedoperation", "authorizationerror")
	if m.fetchesCredentials() {
		switch {
		case m.has("invalididentitytoken"):
			return ""
		case m.has("methodnotallowed", "status code: 405", "statuscode: 405", "failed to unmarshal error message", "deserialization failed",
			"unable to parse response", "statuscode: 404", "status code: 404", "unsupported action assumerole", "<html"):
			return facts.NotSTS
		case denied && m.has("webidentity"):
			return facts.WebIdentityRefused
		}
	}
	if m.has("expiredtoken") && m.has(awsSigns...) && !m.has("expiredtokenexception") {
		return facts.CredentialsExpired
	}
	s3 := m.has("amazons3", "amazon s3", "service: s3", "operation error s3:", "aws::s3::", "s3exception", "generic s3 error", "s3a://",
		".s3.", "//s3.", "host id:", "client-s3", "aws-sdk/lib/services/s3", "when calling the head", "during headobject operation",
		"bucket: access denied", "s3 object: access denied") || m.endsInS3Refusal()
	forbidden := s3 && m.has("code: 403", "status: 403", "403 forbidden", "(403)", "forbidden", "code 403") ||
		(s3 || m.has("s3://")) && m.has("http 403", "http error 403")
	coded := denied && (s3 || m.has("when calling the ", "https response error statuscode", ", request id:", "; request id:", "aws::",
		"aws error access_denied", "$fault"))
	if !forbidden && !coded || m.callsOnlyOthers() {
		return ""
	}
	e.Resource, e.Host = m.bucket(), m.firstAWSHost()
	return facts.AccessDenied
}

// describe adds what a message of any kind may give away.
func (m *message) describe(e *facts.Evidence) {
	if e.Action == "" {
		e.Action = m.action(e.Error)
	}
	if e.Error == facts.WebIdentityRefused {
		e.Resource = roleOf(arnAt(head(m.after("on resource:"), 300)))
	}
	if e.Error == facts.NodeMayNotAuth {
		e.Caller = callerIn(m.text[:max(0, m.index(notAuthorized))])
	}
	if e.Error == facts.AnnotationWanted {
		if parts := accountNamed().FindStringSubmatch(m.after("associated with service account ")); parts != nil && safe(parts[1]) {
			e.ServiceAccount = facts.Key{Namespace: parts[2], Name: parts[1]}
		}
	}
	if client := clientIP(m.after(`"client-addr"`)); client != "" {
		// The SDK in the agent's log is the agent's own.
		e.Host = client
		return
	}
	e.Library = m.library()
	if name := m.sdk(); name != "" {
		e.SDK = facts.Package{Name: name}
	}
}
