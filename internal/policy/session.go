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
	// chosen are the keys that a program which wants more privilege would send, or leave out.
	chosen map[string]contextValue
}

func (s *Session) request(call Call) Request {
	return Request{resource: call.Resource, lookup: func(key string) contextValue { return s.lookup(key, call.Resource) }}
}

// lookup returns the value of a condition key, in lower case, in a call on a resource.
func (s *Session) lookup(key, resource string) contextValue {
	if value, given := s.Keys[key]; given {
		return known(value)
	}
	if value, chosen := s.chosen[key]; chosen {
		return value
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
		return s.userID()
	case "aws:username", "aws:principalservicename", "aws:principalservicenameslist",
		"aws:ec2instancesourcevpc", "aws:ec2instancesourceprivateipv4", "ec2:sourceinstancearn", "ec2:roledelivery":
		return absent
	case "aws:multifactorauthpresent":
		return contextValue{text: "false", optional: true}
	case "aws:resourceaccount":
		if account := facts.AccountOf(resource); account != "" {
			return known(account.ID())
		}
	case "aws:federatedprovider":
		if s.hasKnownIssuer() && facts.AccountOf(s.ARN) != "" {
			return known(facts.AccountOf(s.ARN).ProviderARN(s.Token.Issuer))
		}
	case "aws:currenttime", "aws:epochtime":
		if s.Now.IsZero() {
			return opaque
		}
	}
	service, _, isKey := strings.Cut(key, ":")
	switch {
	case !isKey:
		// It is what a template left, such as ${BUCKET}.
		return absent
	case service == "aws":
		return everyRequest(key, s.Now)
	case strings.ContainsAny(service, "./"):
		return s.claim(key)
	}
	// Any other key is a service's own, which depends on the call's parameters.
	return unknowable
}

// userID is the role's id, and a session name that the program chooses.
func (s *Session) userID() contextValue {
	if s.ID == "" || facts.IsUnresolved(s.ID) {
		return opaque
	}
	return contextValue{opaque: true, prefix: s.ID + ":"}
}

func (s *Session) hasKnownIssuer() bool {
	return s.Token != nil && s.Token.Issuer != "" && !facts.IsUnresolved(s.Token.Issuer)
}

// claim answers for an OIDC provider's key. AWS does not document that a
// session lacks them under Pod Identity, or after a further hop.
func (s *Session) claim(key string) contextValue {
	if !s.hasKnownIssuer() {
		return unknowable
	}
	claim, isOwn := strings.CutPrefix(key, strings.ToLower(facts.IssuerKey(s.Token.Issuer))+":")
	switch {
	case !isOwn, claim == "oaud":
		return absent
	case claim == "sub":
		return s.Token.subject()
	case claim == "aud":
		return known(s.Token.Audience)
	}
	return unknowable
}

func (s *Session) tag(name string) contextValue {
	if value, set := tagIgnoringCase(s.SessionTags, name); set {
		return value
	}
	if value, set := tagIgnoringCase(s.Tags, name); set {
		// A role's tag may be empty, and is known all the same.
		value.opaque = facts.IsUnresolved(value.text)
		return value
	}
	for key := range s.Tags {
		if facts.IsUnresolved(key) {
			return unknowable
		}
	}
	if s.TagsSeen {
		return absent
	}
	return unknowable
}
