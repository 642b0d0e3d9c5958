package recognise

import (
	"net/netip"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
	"github.com/irsactl/irsactl/internal/secret"
)

const maxARN = 256

var (
	arnShape     = input.Pattern(`^arn:aws[a-z-]{0,12}:[a-z0-9-]{2,32}:[a-z0-9-]{0,24}:(?:\d{12}|aws)?:[\w+=,.@/:*!-]+$`)
	actionShape  = input.Pattern(`^[a-zA-Z][a-zA-Z0-9-]{1,31}:[A-Za-z][A-Za-z0-9]{2,63}$`)
	hostShape    = input.Pattern(`^(?:[a-z0-9][a-z0-9-]{0,62}\.){1,8}[a-z]{2,3}$`)
	accountNamed = input.Pattern(`^([a-z0-9][a-z0-9.-]{0,62}) \(namespace: ([a-z0-9][a-z0-9-]{0,62})\)`)
	bucketURL    = input.Pattern(`\bs3[an]?://([a-z0-9][a-z0-9.-]{2,62})(/[^\s:])?`)
)

// safe is false for a field that has a part shaped like a token or a key.
func safe(field string) bool {
	parts := field + " " + strings.Map(func(r rune) rune {
		if r == '/' || r == ':' || r == '_' {
			return ' '
		}
		return r
	}, field)
	return secret.Redact(parts) == parts
}

// word returns the word at the start of text, without the quotes and stops around it.
func word(text string) string {
	text = strings.TrimLeft(text, " :=\"'`")
	if end := strings.IndexAny(text, " \"'`<>()[]{};?&"); end >= 0 {
		text = text[:end]
	}
	return strings.TrimRight(text, ".,:")
}

func actionAt(text string) string {
	action := word(text)
	if !actionShape().MatchString(action) || !safe(action) {
		return ""
	}
	service, name, _ := strings.Cut(action, ":")
	return strings.ToLower(service) + ":" + name
}

// arnAt returns the ARN at the start of text, less an object's key or a session's name, which may be personal.
func arnAt(text string) string {
	parts := strings.SplitN(word(text), ":", 6)
	if len(parts) < 6 {
		return ""
	}
	first, rest, nested := strings.Cut(parts[5], "/")
	switch service := parts[2]; {
	case strings.HasPrefix(service, "s3") && nested && parts[4] == "":
		parts[5] = first + "/*"
	case strings.HasPrefix(service, "s3") && nested:
		if name, _, deeper := strings.Cut(rest, "/"); deeper {
			parts[5] = first + "/" + name + "/*"
		}
	case service == "sts" && first == "assumed-role":
		role, session, _ := strings.Cut(rest, "/")
		if !facts.IsNodeSession(session) {
			session = "session"
		}
		parts[5] = first + "/" + role + "/" + session
	case service == "sts":
		parts[5] = first + "/session"
	}
	arn := strings.Join(parts, ":")
	if len(arn) > maxARN || !arnShape().MatchString(arn) || !safe(arn) {
		return ""
	}
	return arn
}

// callerIn returns the principal that text ends with.
func callerIn(text string) string {
	text = strings.TrimSpace(tail(text, 400))
	at := strings.LastIndex(text, "arn:aws")
	if at < 0 || strings.Contains(text[at:], " ") {
		return ""
	}
	if arn := arnAt(text[at:]); containsAny(arn, ":sts::", ":iam::") {
		return arn
	}
	return ""
}

// roleOf returns a role's ARN as it is, and the role of a session's, which lacks the path.
func roleOf(arn string) string {
	if role, _, isSession := facts.ParseSessionARN(arn); isSession {
		return role
	}
	if strings.Contains(arn, ":role/") {
		return arn
	}
	return ""
}

func clientIP(text string) string {
	address, _, _ := strings.Cut(strings.TrimLeft(text, `: "`), `"`)
	client, err := netip.ParseAddrPort(address)
	if err != nil {
		return ""
	}
	return client.Addr().WithZone("").String()
}

// bucket returns the ARN for an s3:// address in the message.
func (m *message) bucket() string {
	if !m.has("s3://", "s3a://", "s3n://") {
		return ""
	}
	parts := bucketURL().FindStringSubmatch(m.text)
	if parts == nil {
		return ""
	}
	return arnAt("arn:aws:s3:::" + parts[1] + head(parts[2], 1))
}
