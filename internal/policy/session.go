package policy

import (
	"strings"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
)

// Document is a permission policy, with what a report calls it.
type Document struct {
	Layer facts.PolicyLayer
	// Name is the policy's, and ARN is set if it is a managed one.
	Name, ARN string
	Origin    facts.Origin
	// Policy is nil if it was not seen or cannot be read, and Gap says why.
	Policy *Policy
	Gap    string
}

// Role is what a role brings to each of its sessions.
type Role struct {
	ARN, ID  string
	Identity []*Document
	// Gap says why the role may have policies besides Identity.
	Gap string
	// Boundary is nil if the role is known to have none.
	Boundary *Document
	// Tags are all of the role's if TagsSeen.
	Tags     map[string]string
	TagsSeen bool
}

// Session is a role as one caller has it.
type Session struct {
	*Role
	// Policy is the session policy, if one was passed.
	Policy *Document
	// SessionTags override the role's. An empty value is one that is not known.
	SessionTags map[string]string
	// Token is the one for which STS gave the session, if it is the first under IRSA.
	Token *WebIdentity
	// Keys are further condition keys that the call is known to have, in lower case.
	Keys map[string]string
	Now  time.Time
}

// lookup returns the session's value for a condition key in lower case.
func (s *Session) lookup(key string) contextValue {
	if value, given := s.Keys[key]; given {
		return known(value)
	}
	if name, ok := strings.CutPrefix(key, "aws:principaltag/"); ok {
		return s.tag(name)
	}
	switch key {
	case "aws:principalarn":
		return known(s.ARN)
	case "aws:principalaccount":
		return known(facts.AccountOf(s.ARN).ID())
	case "aws:principaltype":
		return known("AssumedRole")
	case "aws:principalisawsservice":
		return known("false")
	case "aws:userid":
		return opaque
	case "aws:username", "aws:ec2instancesourcevpc", "aws:ec2instancesourceprivateipv4", "ec2:sourceinstancearn", "ec2:roledelivery":
		return absent
	}
	if s.Token != nil {
		switch strings.TrimPrefix(key, strings.ToLower(facts.IssuerKey(s.Token.Issuer))) {
		case ":sub":
			return known(s.Token.Subject)
		case ":aud":
			return known(s.Token.Audience)
		}
	}
	if isGlobalKey(key) {
		return everyRequest(key, s.Now)
	}
	// Any other key is a service's own, which depends on the call's parameters.
	return unknowable
}

func (s *Session) tag(name string) contextValue {
	for _, tags := range []map[string]string{s.SessionTags, s.Tags} {
		if value, set := tagIgnoringCase(tags, name); set {
			return value
		}
	}
	if s.TagsSeen {
		return absent
	}
	return unknowable
}
