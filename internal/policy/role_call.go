package policy

import (
	"slices"
	"strings"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
)

// RoleCall is the sts:AssumeRole call by which a program goes from one role to the next.
// An empty tag value is one that is not known.
type RoleCall struct {
	CallerARN, CallerID string
	// Caller, if set, gives the tags of the caller's role, which never pass on.
	Caller *Session
	// CallerTags are the session tags of the caller, and Inherited the transitive ones of every earlier session.
	CallerTags, Inherited map[string]string
	// ExternalID is empty if none is sent.
	ExternalID     string
	Tags           map[string]string
	TransitiveTags []string
	Now            time.Time
}

// Tags returns the session tags that EKS sets, all of which are transitive.
func (p PodIdentity) Tags() map[string]string {
	if p.TagsDisabled {
		return nil
	}
	tags := map[string]string{}
	for _, name := range []string{
		"eks-cluster-arn", "eks-cluster-name", "kubernetes-namespace", "kubernetes-service-account", "kubernetes-pod-name", "kubernetes-pod-uid",
	} {
		tags[name] = p.tag(name).text
	}
	return tags
}

func tagIgnoringCase(tags map[string]string, name string) (contextValue, bool) {
	for key, value := range tags {
		if strings.EqualFold(key, name) {
			return known(value), true
		}
	}
	return absent, false
}

func (c RoleCall) isTagged() bool { return len(c.Tags)+len(c.Inherited) > 0 }

// Request returns the call as a trust policy sees it.
func (c RoleCall) Request() Request {
	request := Request{CallerType: AWS, Caller: c.CallerARN, callerID: c.CallerID, Actions: []string{AssumeRole}, lookup: c.lookup}
	if c.isTagged() {
		request.Actions = append(request.Actions, TagSession)
	}
	return request
}

func (c RoleCall) lookup(key string) contextValue {
	if name, ok := strings.CutPrefix(key, "aws:requesttag/"); ok {
		if value, sent := tagIgnoringCase(c.Tags, name); sent {
			return value
		}
		// AWS does not document whether an inherited tag counts as one of the request.
		value, inherited := tagIgnoringCase(c.Inherited, name)
		value.optional = inherited
		return value
	}
	if name, ok := strings.CutPrefix(key, "aws:principaltag/"); ok {
		for _, tags := range []map[string]string{c.Inherited, c.CallerTags} {
			if value, set := tagIgnoringCase(tags, name); set {
				return value
			}
		}
		if c.Caller != nil {
			return c.Caller.tag(name)
		}
	}
	switch {
	case key == "aws:principalarn":
		return known(c.CallerARN)
	case key == "aws:principalaccount":
		return known(facts.AccountOf(c.CallerARN).ID())
	case key == "aws:principaltype":
		return known("AssumedRole")
	case key == "sts:externalid" && c.ExternalID == "", key == "aws:tagkeys" && !c.isTagged():
		return absent
	case key == "sts:externalid":
		return known(c.ExternalID)
	// Only a service that calls on its own account has these.
	case slices.Contains([]string{"aws:sourcearn", "aws:sourceaccount"}, key):
		return absent
	}
	return everyRequest(key, c.Now)
}

// Narrowest returns the statements that admit this call and no other caller's.
// There are none if the external id is not known.
func (c RoleCall) Narrowest() []Allow {
	allow := Allow{PrincipalType: AWS, Principal: c.CallerARN, Actions: c.Request().Actions}
	switch {
	case c.ExternalID == "":
		return []Allow{allow}
	case facts.IsUnresolved(c.ExternalID):
		return nil
	}
	allow.Actions, allow.Equals = []string{AssumeRole}, map[string]string{"sts:ExternalId": c.ExternalID}
	if !c.isTagged() {
		return []Allow{allow}
	}
	// sts:ExternalId is not a key of sts:TagSession, which so needs its own statement.
	return []Allow{allow, {PrincipalType: AWS, Principal: c.CallerARN, Actions: []string{TagSession}}}
}
