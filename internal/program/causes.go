package program

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/egress"
	"github.com/irsactl/irsactl/internal/explain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/policy"
)

// nameOf is what a message calls the user of a chain.
func nameOf(trace *chain.Trace) string {
	switch {
	case trace.Chain.Resource != "":
		return trace.Chain.Resource
	case trace.Program != nil:
		return trace.Program.String()
	}
	return trace.ServiceAccount.String()
}

// diagnose names the cause of an error on a chain that has no broken link.
func (j *judge) diagnose(trace *chain.Trace, e *facts.Evidence) finding.Finding {
	who, mechanism := nameOf(trace), trace.Chain.Use.Mechanism
	fault := func(check finding.CheckID, message, help string) finding.Finding {
		return finding.Finding{Check: check, Message: who + " " + message, Help: help}
	}
	isSTS := e.Host == "" || isSTSHost(e.Host)
	switch kind := e.Error; {
	case kind == facts.AccessDenied:
		return j.denial(trace, e)
	case kind == facts.NoCredentials && mechanism == assume.PodIdentity && predatesAgent(trace, e):
		return fault(finding.SDKUnsupported, "finds no credentials with "+e.SDK.Name+", which is most likely too old for Pod Identity",
			"upgrade it, or confirm with --images; `irsactl explain sdk-versions` has the minimums. "+
				"If it is new enough, the program does not use the default credential chain")
	case kind == facts.NoCredentials && len(trace.Chain.Use.Roles) > 0:
		return j.ignored(trace, e, "finds no credentials, although it has a token")
	case kind == facts.ProfileUnusable:
		return fault(finding.RoleIgnored, "asks for an AWS profile that cannot be used, and never gets to its role",
			"remove AWS_PROFILE, the credentials file, or the profile in the program's own settings")
	case (kind == facts.SDKRefusesAgent || kind == facts.AgentGotNoToken) && mechanism == assume.PodIdentity:
		return fault(finding.SDKUnsupported, "has an SDK that is too old for Pod Identity",
			"upgrade the program, or use IRSA until then; `irsactl explain sdk-versions` has the minimums")
	case kind == facts.STSModuleMissing && mechanism != assume.PodIdentity:
		return fault(finding.SDKUnsupported, "lacks its SDK's STS module, without which IRSA is passed over", helpOf(e))
	case kind == facts.TokenFileDenied:
		return fault(finding.TokenNotMounted, "may not read its token file", "set securityContext.fsGroup on the pod, so that a user other than root can read it")
	case kind == facts.TokenFileMissing:
		return fault(finding.TokenNotMounted, "looks for its token where there is none", "let the program take the path from "+facts.EnvWebIdentityToken)
	case kind == facts.TokenExpired:
		return fault(finding.TokenExpired, "sends a token that has expired", "upgrade the SDK, or make the program read the token file for each request; check the node's clock too")
	case kind == facts.NotSTS:
		return fault(finding.EndpointOverridden, "sends its token to something that is not STS",
			"remove the endpoint from the program's settings; one that is meant for S3 or another service is used for STS too")
	case kind == facts.NameUnresolved && isSTS:
		return j.behindPolicy(trace, e, fault(finding.DNSUnavailable, "cannot resolve "+cmp.Or(e.Host, "STS"),
			"check the region in that name, the cluster's DNS pods, and the pod's dnsPolicy"))
	case kind == facts.HostUnreachable && isSTS:
		return j.behindPolicy(trace, e, fault(finding.STSUnreachable, "cannot reach "+cmp.Or(e.Host, "STS"), reachHelp(e.Host)))
	case kind == facts.CertificateRefused && isSTS:
		return fault(finding.STSUnreachable, "does not trust the certificate that it gets from "+cmp.Or(e.Host, "STS"),
			"add CA certificates to the image, or the CA of a proxy that is in the way")
	case kind == facts.NodeMayNotAuth:
		return finding.Finding{
			Check: finding.ActionDenied, Message: "the node's role may not call eks-auth:AssumeRoleForPodIdentity, so the agent gets no credentials",
			Help: "attach AmazonEKSWorkerNodePolicy to the node's role, or allow that action on the cluster",
		}
	}
	return j.unexplained(trace, e)
}

// predatesAgent suspects the SDKs of the last generation, which learnt of the agent late and hide their refusal of it.
func predatesAgent(trace *chain.Trace, e *facts.Evidence) bool {
	isOld := slices.Contains([]string{"aws-sdk-go", "aws-sdk-java", "aws-sdk-js"}, e.SDK.Name)
	return isOld && !trace.Chain.SDKSeen && e.Library == "" && profileVariable(trace) == ""
}

// profileVariable names a variable that points the container at a profile or a file, if it has one.
func profileVariable(trace *chain.Trace) string {
	if trace.Program == nil {
		return ""
	}
	for _, name := range []string{facts.EnvSharedCredentials, facts.EnvSharedConfigFile, facts.EnvSharedProfileName} {
		if v, _ := trace.Program.Container.Var(name); v.IsSet() {
			return name
		}
	}
	return ""
}

func reachHelp(host string) string {
	if host == "sts.amazonaws.com" {
		return "set " + facts.EnvRegionalSTS + "=regional and a region, since a VPC endpoint does not serve the global host; or give the subnet a route out"
	}
	return "a private cluster needs a VPC endpoint for STS; otherwise check the security groups, the route out and any proxy"
}

// behindPolicy blames a network policy whose rules alone left the way in doubt.
func (j *judge) behindPolicy(trace *chain.Trace, e *facts.Evidence, fault finding.Finding) finding.Finding {
	if trace.Program == nil {
		return fault
	}
	selecting, to := j.network.selecting(trace.Program), toSTS
	if e.Error == facts.NameUnresolved {
		to = j.network.toDNS(trace.Program)
	}
	switch egress.Allows(selecting, to.Destination) {
	case policy.No:
		return blocked(trace, selecting, to)
	case policy.Maybe:
		fault.Notes = []string{"the network policy " + selecting[0].String() + " selects it, and may not allow " + to.name}
	case policy.Yes:
	}
	return fault
}

// helpOf lists the causes that no check of the chain could have seen.
func helpOf(e *facts.Evidence) string {
	var unseen []string
	for _, cause := range explain.Causes(*e).Causes {
		if cause.Check == "" || !slices.Contains(ruledOut, cause.Check) {
			unseen = append(unseen, cause.Cause)
		}
	}
	return strings.Join(unseen[:min(len(unseen), 3)], "; or ")
}

// ruledOut are the checks that a chain which holds has passed.
var ruledOut = []finding.CheckID{
	finding.NoIdentity, finding.AnnotationMisplaced, finding.PodNotInjected, finding.PodStaleRole, finding.TokenNotMounted, finding.RoleARNInvalid,
	finding.RoleNotFound, finding.RoleARNMismatch, finding.ProviderMissing, finding.ProviderAudienceMissing, finding.TrustPrincipalMismatch,
	finding.TrustActionMissing, finding.TrustConditionKeyMismatch, finding.TrustSubjectMismatch, finding.TrustAudienceMismatch,
	finding.TrustWildcardLiteral, finding.TrustConditionUnmet, finding.TrustDenied, finding.AssociationMissing, finding.AgentMissing,
	finding.AgentNotReady, finding.ComputeUnsupported, finding.AgentProxied,
}

// unexplained is the warning for an error that the facts neither explain nor rule out.
func (j *judge) unexplained(trace *chain.Trace, e *facts.Evidence) finding.Finding {
	fault := finding.Finding{Check: finding.AWSError, Message: nameOf(trace) + " gets an AWS error that its chain does not explain", Help: helpOf(e)}
	use := &trace.Chain.Use
	isRefusal := slices.Contains([]facts.ErrorKind{
		facts.WebIdentityRefused, facts.PodIdentityRefused, facts.NoProviderFound, facts.AudienceRefused, facts.NoAssociationFound, facts.AnnotationWanted,
	}, e.Error)
	verdict, doubt := trace.Chain.UpTo(0)
	switch asked := askedFor(e); {
	case !isRefusal:
	case len(use.Roles) > 0 && asked.Name != "" && asked != roleKey(use.Roles[0].RoleARN):
		fault.Message = nameOf(trace) + " asks for another role than the one that it is bound to, and is refused"
		fault.Expected, fault.Found = finding.Labelled("bound to", use.Roles[0].RoleARN), finding.Labelled("asked for", e.Resource)
		fault.Help = "look for that ARN in the program's own settings, or in a pod from before the binding changed"
	case verdict != finding.OK:
		fault.Help = "the likely cause is what could not be checked: " + doubt
	default:
		fault.Message = nameOf(trace) + " was refused a role that its chain now admits"
		fault.Help = "if the binding or the policy was mended after that, look again in a few minutes; " +
			"otherwise the program names another role itself, or a policy of the organisation denies the call"
	}
	fault.Help = cmp.Or(fault.Help, "read the whole error in the program's own log")
	return fault
}

// denial tells a role that is not used from one that may not do something.
func (j *judge) denial(trace *chain.Trace, e *facts.Evidence) finding.Finding {
	who := callerOf(e)
	switch {
	case len(trace.Chain.Use.Roles) > 0 && (who.isNode || j.isNodeRole(trace, e)):
		return j.ignored(trace, e, "calls AWS as its node, and not with its role")
	case len(trace.Chain.Use.Roles) > 0 && who.isUser:
		return j.ignored(trace, e, "calls AWS as an IAM user, and not with its role")
	// S3A's own chain has no web identity in it.
	case e.Caller == "" && e.Library == facts.HadoopS3A && trace.Chain.Use.Mechanism == assume.IRSA:
		fault := j.ignored(trace, e, "is refused by S3 through Hadoop S3A, which passes over IRSA unless it is told otherwise")
		fault.Notes = append(fault.Notes, "S3 does not name the caller; if the provider is already set, the role lacks the permission")
		return fault
	case e.Caller == "":
		return finding.Finding{
			Check: finding.AWSError, Message: nameOf(trace) + " is denied " + cmp.Or(e.Action, "a call") + ", and AWS does not say as whom",
			Help:  "either the role lacks the permission, or the program does not use the role" + libraryHint(e),
			Notes: j.ownPoliciesNote(trace, e),
		}
	case who.role.Name != "" && who.role == askedFor(e), e.Action == "sts:AssumeRole" && who.role.Name != "" && who.role == roleKey(withSlash(e.Resource)):
		return finding.Finding{
			Check: finding.RoleAssumesItself, RoleARN: withSlash(e.Resource),
			Message: fmt.Sprintf("%s already has role %s, and tries to assume it again", nameOf(trace), facts.RoleName(withSlash(e.Resource))),
			Help:    "remove the role's ARN from the program's own settings; they are only for a second role",
		}
	}
	return j.actionDenied(trace, e)
}

// withSlash mends a common slip in a role's ARN, which STS repeats as it was given.
func withSlash(arn string) string { return strings.Replace(arn, ":role:", ":role/", 1) }

// isNodeRole knows a caller with no session to tell by: it is not the chain's role, and EC2 may assume it.
func (j *judge) isNodeRole(trace *chain.Trace, e *facts.Evidence) bool {
	if !facts.IsRoleARN(e.Caller) || roleKey(e.Caller) == roleKey(trace.Chain.Use.LastRole()) {
		return false
	}
	role := j.ix.RoleByKey(roleKey(e.Caller))
	return role != nil && strings.Contains(role.Trust, `"ec2.amazonaws.com"`)
}

func libraryHint(e *facts.Evidence) string {
	if e.Library == "" {
		return ""
	}
	return "; " + string(e.Library) + " finds credentials by rules of its own"
}

// ignored gives the likeliest reason that a program passes over a role which it has.
func (j *judge) ignored(trace *chain.Trace, e *facts.Evidence, message string) finding.Finding {
	fault := finding.Finding{Check: finding.RoleIgnored, Message: nameOf(trace) + " " + message, RoleARN: trace.Chain.Use.LastRole()}
	if who := callerOf(e); who.isNode || who.isUser || j.isNodeRole(trace, e) {
		fault.Expected, fault.Found = finding.Labelled("role is", fault.RoleARN), finding.Labelled("caller is", e.Caller)
	}
	file := profileVariable(trace)
	switch {
	case e.Library == facts.HadoopS3A:
		fault.Help = "set fs.s3a.aws.credentials.provider to the SDK's web identity provider, or to its default chain"
	case file != "":
		fault.Notes = []string{"the container sets " + file + ", and a program that loads a profile or a file by itself passes over the token"}
		fault.Help = "remove " + file + " and the file; a chart often mounts one by default, as Velero's does with credentials.useSecret"
	case callerOf(e).isUser:
		fault.Help = "remove the access key from a Secret behind envFrom, from the image, or from the program's settings"
	case e.Library != "":
		fault.Help = string(e.Library) + " finds credentials by rules of its own; choose its web identity or default provider, or upgrade it"
	case trace.Chain.SDKSeen:
		fault.Help = "its SDK is new enough, so make the program use the default credential chain, and pass its environment on to child processes"
	case trace.Chain.Use.Mechanism == assume.PodIdentity:
		fault.Help = "its SDK is most likely too old for Pod Identity: run again with --images, or see `irsactl explain sdk-versions`; " +
			"otherwise the program does not use the default credential chain"
	default:
		fault.Help = "run again with --images, in case the SDK is too old or lacks its STS module; otherwise the program does not use the default credential chain"
	}
	return fault
}
