// Package cloudtrail turns CloudTrail's records into evidence, from files and from LookupEvents.
package cloudtrail

import (
	"cmp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
)

// record has no field for credentials or the source address, so they are never decoded.
type record struct {
	EventTime    time.Time `json:"eventTime"`
	EventSource  string    `json:"eventSource"`
	EventName    string    `json:"eventName"`
	UserAgent    string    `json:"userAgent"`
	ErrorCode    string    `json:"errorCode"`
	ErrorMessage string    `json:"errorMessage"`
	UserIdentity struct {
		Type             string `json:"type"`
		ARN              string `json:"arn"`
		UserName         string `json:"userName"`
		IdentityProvider string `json:"identityProvider"`
		InvokedBy        string `json:"invokedBy"`
	} `json:"userIdentity"`
	Resources []struct {
		Type string `json:"type"`
		ARN  string `json:"ARN"`
	} `json:"resources"`

	// parameters have another shape for each call, so they are read by name.
	parameters document.Value
}

const (
	stsSource       = "sts.amazonaws.com"
	webIdentityCall = "AssumeRoleWithWebIdentity"
	podIdentityCall = "AssumeRoleForPodIdentity"
	// maxName is the length of the longest ARN.
	maxName = 2048
)

// parse returns what a record shows, if that bears on a pod's role.
func parse(v document.Value) (facts.Evidence, bool, error) {
	var r record
	if err := document.Decode(v, "record", &r); err != nil {
		return facts.Evidence{}, false, err
	}
	var found facts.Evidence
	switch {
	case r.EventSource == stsSource && r.EventName == webIdentityCall:
		r.parameters = v.Get("requestParameters")
		found = r.webIdentity()
	case r.EventSource == stsSource && r.EventName == "AssumeRole" && r.UserIdentity.InvokedBy == facts.PodIdentityService:
		r.parameters = v.Get("requestParameters")
		found = r.assumedByEKS()
	case r.EventName == podIdentityCall && r.ErrorCode != "":
		r.parameters = v.Get("requestParameters")
		found = r.refusedByEKS()
	case r.UserIdentity.Type == "AssumedRole" && r.denied():
		found = r.deniedCall()
	}
	found.Source, found.Time, found.Count = facts.FromCloudTrail, r.EventTime.UTC(), 1
	return found, found.Error != "", nil
}

func (r *record) denied() bool {
	return strings.HasPrefix(r.ErrorCode, "AccessDenied") || strings.HasSuffix(r.ErrorCode, "UnauthorizedOperation")
}

// name keeps a value only if it is one word, so that no field can carry free text.
func name(text string) string {
	if len(text) > maxName || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return ""
	}
	return text
}

func arnOnly(text string) string {
	if !arn.IsARN(text) {
		return ""
	}
	return name(text)
}

// role is the one that was asked for. One shape of refusal has no parameters, and lists the provider before the role.
func (r *record) role() string {
	asked := arnOnly(r.parameters.Get("roleArn").Text())
	for _, resource := range r.Resources {
		if resource.Type == "AWS::IAM::Role" {
			asked = cmp.Or(asked, arnOnly(resource.ARN))
		}
	}
	return asked
}

func (r *record) webIdentity() facts.Evidence {
	subject, isPod := strings.CutPrefix(name(r.UserIdentity.UserName), facts.SubjectPrefix)
	namespace, account, _ := strings.Cut(subject, ":")
	if !isPod || namespace == "" || account == "" {
		return facts.Evidence{}
	}
	issuer := name(r.UserIdentity.IdentityProvider)
	if _, url, isARN := facts.ParseProviderARN(issuer); isARN {
		issuer = url
	}
	return facts.Evidence{
		Error: r.outcome(facts.WebIdentityRefused), ServiceAccount: facts.Key{Namespace: namespace, Name: account},
		Action: "sts:" + webIdentityCall, Resource: r.role(), Host: facts.IssuerKey(issuer), SDK: sdkOf(r.UserAgent),
	}
}

// assumedByEKS names the pod and the cluster only if the association has session tags.
func (r *record) assumedByEKS() facts.Evidence {
	tags := map[string]string{}
	for _, tag := range r.parameters.Get("tags").Items() {
		tags[tag.Get("key").Text()] = name(tag.Get("value").Text())
	}
	found := facts.Evidence{
		Error: r.outcome(facts.PodIdentityRefused), Action: "sts:AssumeRole", Resource: r.role(), Host: tags["eks-cluster-name"],
		ServiceAccount: facts.Key{Namespace: tags["kubernetes-namespace"], Name: tags["kubernetes-service-account"]},
	}
	if pod := tags["kubernetes-pod-name"]; pod != "" {
		found.Namespace, found.Object = found.ServiceAccount.Namespace, facts.Ref{Kind: "Pod", Name: pod}
	}
	return found
}

// refusedByEKS has no SDK, since its user agent is the agent's.
func (r *record) refusedByEKS() facts.Evidence {
	refusal := facts.PodIdentityRefused
	if strings.Contains(r.ErrorMessage, "eks-auth:"+podIdentityCall) {
		refusal = facts.NodeMayNotAuth
	}
	return facts.Evidence{
		Error: r.outcome(refusal), Action: "eks-auth:" + podIdentityCall, Caller: arnOnly(r.UserIdentity.ARN),
		Host: cmp.Or(name(r.parameters.Get("clusterName").Text()), r.cluster()),
	}
}

func (r *record) deniedCall() facts.Evidence {
	said := r.said()
	service, _, _ := strings.Cut(r.EventSource, ".")
	found := facts.Evidence{
		Error: facts.AccessDenied, Caller: arnOnly(r.UserIdentity.ARN), Action: name(cmp.Or(said.Action, service+":"+r.EventName)),
		Resource: arnOnly(said.Resource), DeniedBy: said.DeniedBy, ExplicitDeny: said.ExplicitDeny, SDK: sdkOf(r.UserAgent),
	}
	for _, resource := range r.Resources {
		found.Resource = cmp.Or(found.Resource, arnOnly(resource.ARN))
	}
	return found
}

// kindOfCode serves where the message says no more than the code does.
var kindOfCode = map[string]facts.ErrorKind{
	"InvalidIdentityToken": facts.TokenInvalid, "InvalidToken": facts.TokenInvalid, "ExpiredToken": facts.TokenExpired,
	"IDPCommunicationError": facts.IssuerUnreachable, "RegionDisabled": facts.RegionDisabled, "Throttling": facts.Throttled,
	"PackedPolicyTooLarge": facts.SessionTooLarge, "ResourceNotFound": facts.NoAssociationFound,
}

// outcome is the kind of a call for a role, given that of its denial.
func (r *record) outcome(refusal facts.ErrorKind) facts.ErrorKind {
	switch {
	case r.ErrorCode == "":
		return facts.RoleAssumed
	case r.denied():
		return refusal
	}
	return cmp.Or(r.said().Error, kindOfCode[strings.TrimSuffix(r.ErrorCode, "Exception")], facts.CredentialsNotFetched)
}
