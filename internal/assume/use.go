// Package assume describes an attempt to assume a role, as plain data.
package assume

import (
	"maps"
	"strings"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
)

// Use is one attempt to get a role: all that is left of a chain once the token has left Kubernetes.
type Use struct {
	// ServiceAccount is the one whose token is sent.
	ServiceAccount facts.Key
	Mechanism      Mechanism
	// Audience is empty if it is not known.
	Audience string
	// TokenOrigin is where the token is asked for.
	TokenOrigin facts.Origin
	// TokenUnknown marks a token that may not be the ServiceAccount's, so that only the role can be judged.
	TokenUnknown bool
	// Association is set under Pod Identity, and gives the first one or two Roles.
	Association *facts.Association
	// Roles are the first role, and then each one that the one before it assumes.
	Roles []Hop

	// NeedsIRSA says why Pod Identity could not serve it, and what to change, or is "".
	NeedsIRSA string
	// ReadsAnnotationOf is another ServiceAccount, whose annotation names one of the Roles.
	ReadsAnnotationOf facts.Key
}

// Hop is one role of a Use.
type Hop struct {
	facts.Hop
	NamedBy Namer
	Origin  facts.Origin
	// Place words the field of a resource that names the role.
	Place string
}

// Namer is the sort of object that names a role.
type Namer int

// The places in which a role can be named.
const (
	NamedByAnnotation Namer = iota + 1
	NamedByAssociation
	NamedByPodSpec
	NamedByResource
)

// NewHop returns a role to which nothing further is sent.
func NewHop(roleARN string, namer Namer, origin facts.Origin) Hop {
	return Hop{Hop: facts.Hop{RoleARN: roleARN}, NamedBy: namer, Origin: origin}
}

// OfAssociation returns the use that an association gives each pod of its ServiceAccount.
func OfAssociation(association *facts.Association) Use {
	use := Use{
		ServiceAccount: association.Key, Mechanism: PodIdentity, Audience: facts.PodIdentityService, Association: association,
		Roles: []Hop{NewHop(association.RoleARN, NamedByAssociation, association.Origin)},
	}
	if association.TargetRoleARN != "" {
		use.Roles = append(use.Roles, NewHop(association.TargetRoleARN, NamedByAssociation, association.Origin))
	}
	return use
}

// LastRole is the role with which the program ends up, or "".
func (u *Use) LastRole() string {
	if len(u.Roles) == 0 {
		return ""
	}
	return u.Roles[len(u.Roles)-1].RoleARN
}

// Token is what STS gets under IRSA, from a cluster with this issuer.
func (u *Use) Token(issuer string, now time.Time) policy.WebIdentity {
	token := policy.WebIdentity{Account: facts.AccountOf(u.Roles[0].RoleARN), Issuer: issuer, Audience: u.Audience, Now: now}
	return token.For(u.ServiceAccount)
}

// Pod is how EKS presents the pod to STS under Pod Identity.
func (u *Use) Pod(cluster facts.Cluster, now time.Time) policy.PodIdentity {
	tagsDisabled := u.Association != nil && u.Association.TagsDisabled
	return policy.PodIdentity{Cluster: cluster, ServiceAccount: u.ServiceAccount, TagsDisabled: tagsDisabled, Now: now}
}

// Call returns the sts:AssumeRole call by which a program gets Roles[number] from the role before it.
func (u *Use) Call(number int, cluster facts.Cluster, now time.Time) policy.RoleCall {
	return policy.RoleCall{
		CallerARN: u.Roles[number-1].RoleARN, CallerTags: u.Roles[number-1].Tags, Inherited: u.inheritedTags(number, cluster, now),
		ExternalID: u.Roles[number].ExternalID, Tags: u.Roles[number].Tags, TransitiveTags: u.Roles[number].TransitiveTags, Now: now,
	}
}

// SessionTags returns the tags of the session in Roles[number].
func (u *Use) SessionTags(number int, cluster facts.Cluster, now time.Time) map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, u.Roles[number].Tags)
	maps.Copy(tags, u.inheritedTags(number, cluster, now))
	return tags
}

// inheritedTags are those that EKS sets, and the transitive ones of the sessions before Roles[number].
func (u *Use) inheritedTags(number int, cluster facts.Cluster, now time.Time) map[string]string {
	tags := map[string]string{}
	if u.Mechanism == PodIdentity {
		maps.Copy(tags, u.Pod(cluster, now).Tags())
	}
	for _, earlier := range u.Roles[:number] {
		for _, key := range earlier.TransitiveTags {
			tags[key] = earlier.Tags[key]
		}
	}
	return tags
}

// ExternalID is what EKS sends to a target role, or "" if the cluster is not known.
func ExternalID(c facts.Cluster, account facts.Key) string {
	if c.Region != "" && c.Account != "" && c.Name != "" {
		return strings.Join([]string{c.Region, c.Account.ID(), c.Name, account.Namespace, account.Name}, "/")
	}
	return ""
}

// Mechanism is the way in which a pod gets a role.
type Mechanism string

// The mechanisms.
const (
	IRSA        Mechanism = "irsa"
	PodIdentity Mechanism = "pod-identity"
	NoMechanism Mechanism = "none"
)

var mechanismTitles = map[Mechanism]string{IRSA: "IRSA", PodIdentity: "Pod Identity", NoMechanism: "no role"}

// Title is what a report calls the mechanism.
func (m Mechanism) Title() string { return mechanismTitles[m] }
