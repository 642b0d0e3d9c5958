package explain

import (
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

const (
	doctor = "irsactl doctor pod/NAME -n NAMESPACE"
	decode = "irsactl decode pod/NAME -n NAMESPACE"
	probe  = "irsactl probe pod/NAME -n NAMESPACE"
)

func unseen(cause string) Cause { return Cause{Cause: cause} }

const minimums = "`irsactl explain sdk-versions` has the minimums"

// byKind has what is known of an error from its kind alone.
var byKind = map[facts.ErrorKind]Match{
	facts.WebIdentityRefused: {
		Error: "Not authorized to perform sts:AssumeRoleWithWebIdentity", Command: doctor,
		Causes: []Cause{
			{finding.TrustSubjectMismatch, "the trust policy names another namespace or service account"},
			{finding.TrustPrincipalMismatch, "it trusts another cluster's provider"},
			{finding.TrustConditionKeyMismatch, "a condition key has another issuer, or https://"},
			{finding.TrustWildcardLiteral, "a * stands under StringEquals"},
			{finding.RoleNotFound, "the role does not exist"},
			{finding.RoleARNMismatch, "the ARN lacks the role's path, or has another letter case"},
			{finding.TrustAudienceMismatch, "the policy asks for another audience"},
			{finding.TrustActionMissing, "it allows sts:AssumeRole instead"},
			{finding.TrustConditionUnmet, "some other condition fails"},
			{finding.TrustDenied, "a Deny matches"},
			unseen("a resource control policy of the organisation denies the call; `irsactl probe` shows this"),
		},
	},
	facts.NoProviderFound: {
		Error: "No OpenIDConnect provider found in your account", Command: "irsactl provider",
		Causes: []Cause{{finding.ProviderMissing, "the provider was never created, is in another account than the role, or is that of the cluster before it was rebuilt"}},
	},
	facts.TokenInvalid: {
		Error: "The web identity token provided could not be validated", Command: doctor,
		Causes: []Cause{
			{finding.ProviderMissing, "the role's account has no provider for the issuer"},
			{finding.ProviderAudienceMissing, "the provider lacks the token's audience"},
			{finding.TokenSignatureInvalid, "the token is damaged, or its key is not published"},
		},
	},
	facts.AudienceRefused: {
		Error: "Incorrect token audience", Command: doctor,
		Causes: []Cause{
			{finding.ProviderAudienceMissing, "the provider's client ids lack sts.amazonaws.com, or misspell it"},
			{finding.TokenAudienceWrong, "the SDK was pointed at another token, such as the Kubernetes API's"},
		},
	},
	facts.SeveralAudiences: {
		Error: "Token audience contains more than one audience", Command: decode,
		Causes: []Cause{{finding.TokenAudienceWrong, "the token was requested for several audiences, and STS takes one"}},
	},
	facts.ThumbprintWrong: {
		Error: "The provider's HTTPS certificate doesn't match configured thumbprint", Command: "irsactl provider",
		Causes: []Cause{unseen("IAM does not trust the issuer's CA and fell back on the thumbprint, which is out of date; update it")},
	},
	facts.IssuerUnreachable: {
		Error: "STS cannot get the issuer's keys", Command: probe,
		Causes: []Cause{
			unseen("a self-hosted issuer's discovery document or keys are not public, or take longer than 5 seconds"),
			unseen("the issuer throttled STS, which passes; retry"),
		},
	},
	facts.TokenMalformed: {
		Error: "The ID Token provided is not a valid JWT", Command: decode,
		Causes: []Cause{{finding.TokenNotMounted, "the variable names a file that holds no token"}, unseen("the program sends the file's path, or a token that is cut off")},
	},
	facts.TokenExpired: {
		Error: "The token has expired or was rejected", Command: decode,
		Causes: []Cause{
			{finding.TokenExpired, "the program read the token once, or it is mounted with subPath and never refreshed"},
			unseen("under Pod Identity, an SDK just below the minimum works at first and never reads the file again; boto3 needs 1.34.41"),
			unseen("the node's clock is wrong"),
		},
	},
	facts.RegionDisabled: {
		Error: "STS is not activated in this region", Command: probe,
		Causes: []Cause{unseen("the role's account has the regional STS endpoint switched off; activate it in IAM's account settings")},
	},
	facts.RoleARNRefused: {
		Error: "Request ARN is invalid", Command: doctor,
		Causes: []Cause{{finding.RoleARNInvalid, "the annotation has an empty account, white space, or the ARN of something that is not a role"}},
	},
	facts.SessionTooLong: {
		Error:   "The requested DurationSeconds exceeds the MaxSessionDuration",
		Command: "aws iam get-role --role-name ROLE --query Role.MaxSessionDuration",
		Causes:  []Cause{unseen("the program asks for a longer session than the role allows; shorten it, or raise the role's maximum")},
	},
	facts.TrustQuotaExceeded: {
		Error: "Cannot exceed quota for ACLSizePerRole", Command: "irsactl limits",
		Causes: []Cause{{finding.TrustSize, "the trust policy is longer than the account's quota"}},
	},
	facts.ProviderQuotaExceeded: {
		Error: "Cannot exceed quota for OpenIdConnectProvidersPerAccount", Command: "irsactl provider --all",
		Causes: []Cause{{finding.ProviderQuota, "the account has as many providers as it may; some may belong to clusters that are gone"}},
	},
	facts.PodIdentityRefused: {
		Error: "EKS does not have permissions to assume the associated role", Command: doctor,
		Causes: []Cause{
			{finding.TrustActionMissing, "the trust policy lacks sts:TagSession"},
			{finding.TrustPrincipalMismatch, "it does not trust pods.eks.amazonaws.com"},
			{finding.TrustConditionUnmet, "a condition fails, such as aws:SourceArn naming the association"},
			unseen("the policy changed seconds ago, and IAM has not caught up"),
		},
	},
	facts.NoAssociationFound: {
		Error: "The token has no service account role association", Command: doctor,
		Causes: []Cause{{finding.AssociationMissing, "the association was deleted after the pod was created"}},
	},
	facts.NodeMayNotAuth: {
		Error: "The node may not call eks-auth:AssumeRoleForPodIdentity", Command: probe,
		Causes: []Cause{unseen("the node's role lacks the permission, which AmazonEKSWorkerNodePolicy has")},
	},
	facts.AgentGotNoToken: {
		Error: "The agent cannot read the token", Command: doctor,
		Causes: []Cause{
			{finding.SDKUnsupported, "the SDK is too old to read AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE; " + minimums},
			{finding.TokenNotMounted, "the variable is missing, or names the wrong file"},
		},
	},
	facts.AgentAddressWrong: {
		Error: "Called agent through invalid address", Command: doctor,
		Causes: []Cause{{finding.AgentProxied, "a proxy or a service mesh changed the address"}},
	},
	facts.AgentUnreachable: {
		Error: "The Pod Identity agent does not answer", Command: doctor,
		Causes: []Cause{
			{finding.AgentMissing, "no agent runs on the pod's node"},
			{finding.AgentNotReady, "the agent on that node is not ready"},
			{finding.ComputeUnsupported, "the pod runs on Fargate or Windows"},
			{finding.AgentProxied, "the request went to a proxy"},
			{finding.EgressBlocked, "a network policy blocks 169.254.170.23"},
			unseen("the pod has security groups of its own, and the VPC CNI's POD_SECURITY_GROUP_ENFORCING_MODE is not standard"),
		},
	},
	facts.SessionTooLarge: {
		Error:   "PackedPolicyTooLarge",
		Command: "irsactl trust ROLE",
		Causes:  []Cause{unseen("Pod Identity's six session tags, with the tags and session policies of a further AssumeRole, make the session too large; send fewer or shorter ones. " + beforeDisablingTags)},
	},
	facts.AssociationTrustInvalid: {
		Error:   "Trust policy of the role provided is invalid",
		Command: "irsactl trust ROLE --pod-identity --service-account NAMESPACE/NAME",
		Causes:  []Cause{{finding.TrustPrincipalMismatch, "the role does not trust pods.eks.amazonaws.com"}, {finding.TrustActionMissing, "it lacks sts:TagSession"}},
	},
	facts.AssociationRoleMissing: {
		Error: "Role provided in the request does not exist", Command: "irsactl trust ROLE",
		Causes: []Cause{{finding.RoleNotFound, "the role does not exist, or was created seconds ago"}, {finding.RoleARNMismatch, "the ARN lacks the role's path"}},
	},
	facts.AssociationCrossAccount: {
		Error: "Cross-account pass role is not allowed", Command: "irsactl migrate --to pod-identity",
		Causes: []Cause{unseen("an association's role must be in the cluster's account; reach the other through a target role")},
	},
	facts.ProfileUnusable: {
		Error: "The AWS profile does not exist, or is incomplete", Command: doctor,
		Causes: []Cause{
			unseen("AWS_PROFILE, or the program, names a profile that the container does not have; remove it"),
			unseen("a credentials file has a profile with half a key, or the program writes one; remove the file, or change the program's version"),
		},
	},
	facts.CredentialsInvalid: {
		Error: "AWS does not accept the credentials", Command: doctor,
		Causes: []Cause{
			{finding.CredentialsShadowed, "a static key that is wrong, deleted or expired comes before the role"},
			unseen("the program copied the role's credentials once, and they have expired; let the SDK refresh them"),
			unseen("if the signature is refused, the node's clock is wrong, or a proxy changes the request"),
		},
	},
	facts.AnnotationWanted: {
		Error: "external-secrets finds no role on the service account", Command: "irsactl doctor sa/NAME -n NAMESPACE",
		Causes: []Cause{{finding.NoIdentity, "serviceAccountRef needs the IRSA annotation; it cannot use Pod Identity"}},
	},
	facts.StaleTokenUsed: {
		Error: "A client's Kubernetes API token is stale", Command: "irsactl stale-tokens",
		Causes: []Cause{{finding.StaleToken, "the client read its token once"}},
	},
	facts.NoCredentials: {
		Error: "The SDK found no credentials, and the text does not say why", Command: doctor, Causes: noCredentials,
	},
	facts.Throttled: {
		Error: "Too many requests", Command: doctor,
		Causes: []Cause{unseen("the program makes a new client, and so a new session, for each request; keep one")},
	},
	facts.AudienceMissing: {
		Error: "The token has no audience", Command: decode,
		Causes: []Cause{
			{finding.TokenAudienceWrong, "the SDK was given the Kubernetes API's token, and not the one projected for STS"},
		},
	},
	facts.EKSAuthUnreachable: {
		Error: "The agent cannot reach EKS Auth", Command: probe,
		Causes: []Cause{
			unseen("a private node has no VPC endpoint for eks-auth"),
			unseen("the node's proxy, DNS or security group is in the way"),
		},
	},
	facts.STSModuleMissing: {
		Error: "Java lacks its STS module", Command: doctor,
		Causes: []Cause{
			{finding.SDKUnsupported, "add software.amazon.awssdk:sts, or aws-java-sdk-sts for version 1; without it the SDK passes over IRSA"},
		},
	},
	facts.TokenFileMissing: {
		Error: "The token file does not exist", Command: doctor,
		Causes: []Cause{
			{finding.TokenNotMounted, "the variable names a path where no token is projected"},
		},
	},
	facts.TokenFileDenied: {
		Error: "The token file may not be read", Command: doctor,
		Causes: []Cause{
			unseen("the container is not root, and the file is root's alone; set fsGroup in the pod's securityContext"),
			unseen("the process changed its user after it started"),
		},
	},
	facts.RegionMissing: {
		Error: "The SDK has no region", Command: doctor,
		Causes: []Cause{
			unseen("set AWS_REGION on the container, or the program's own setting for it; some SDKs do not read AWS_DEFAULT_REGION"),
		},
	},
	facts.MetadataUnreachable: {
		Error: "Instance metadata does not answer", Command: doctor,
		Causes: []Cause{
			unseen("the node's hop limit is 1, as on AL2023, and the role is not at fault; give the program its region and VPC id as settings"),
			unseen("the pod runs on Fargate, or a network policy blocks 169.254.169.254"),
		},
	},
	facts.NameUnresolved: {
		Error: "An AWS host's name cannot be resolved", Command: doctor,
		Causes: []Cause{
			{finding.DNSUnavailable, "the cluster's DNS has no ready pod"},
			{finding.EgressBlocked, "a network policy blocks DNS"},
			{finding.EndpointOverridden, "the region or the endpoint is misspelt"},
		},
	},
	facts.HostUnreachable: {
		Error: "An AWS service cannot be reached", Command: doctor,
		Causes: []Cause{
			{finding.EgressBlocked, "a network policy blocks port 443"},
			unseen("a private cluster has no VPC endpoint for the service, or a security group or proxy is in the way"),
		},
	},
	facts.CertificateRefused: {
		Error: "The program does not trust AWS's certificate", Command: doctor,
		Causes: []Cause{
			unseen("the image has no CA certificates, or the program is not told where they are"),
			unseen("a proxy inspects TLS; add its CA, with AWS_CA_BUNDLE or the runtime's own setting"),
		},
	},
	facts.NotSTS: {
		Error: "The call for credentials was answered by something other than STS", Command: doctor,
		Causes: []Cause{
			{finding.EndpointOverridden, "an endpoint that was set for S3 or another service is used for STS too"},
			unseen("a proxy or a service mesh answered instead"),
		},
	},
	facts.KeysWanted: {
		Error: "The controller looks for a static key", Command: doctor,
		Causes: []Cause{
			{finding.ControllerMisconfigured, "the resource names no identity; in KEDA, refer to a TriggerAuthentication with podIdentity.provider: aws"},
		},
	},
	facts.SecretNotFetched: {
		Error: "The Secrets Store provider could not fetch a secret, and the text does not say why", Command: doctor,
		Causes: []Cause{
			{finding.EgressBlocked, "the provider cannot reach STS or the service"},
			{finding.TrustSubjectMismatch, "the role does not trust the pod's service account"},
			{finding.ActionDenied, "the role may not read the secret, or use its key"},
			unseen("the secret has another name, or is in another region"),
		},
	},
	facts.CredentialsNotFetched: {
		Error: "The SDK could not fetch credentials", Command: doctor,
		Causes: []Cause{
			unseen("the text names no cause; look for the rest of the message, which follows it or is logged at debug level"),
		},
	},
	facts.CredentialsExpired: {
		Error: "The credentials have expired", Command: doctor,
		Causes: []Cause{
			unseen("the program copied the role's credentials once; let the SDK refresh them"),
			{finding.CredentialsShadowed, "a session key that has expired comes before the role"},
		},
	},
	facts.SessionTokenRefused: {
		Error: "S3 does not accept the session token", Command: doctor,
		Causes: []Cause{
			unseen("the token is from the global STS endpoint, and the region is opt-in; set AWS_STS_REGIONAL_ENDPOINTS=regional"),
			{finding.CredentialsShadowed, "a static key is mixed with the token of another session"},
			unseen("the token was sent to another partition, or to a store that is not S3"),
		},
	},
	facts.RoleAssumed: {
		Error: "The role was assumed", Command: doctor,
		Causes: []Cause{
			unseen("this is no error: the chain held at that time"),
		},
	},
}

var noCredentials = []Cause{
	{finding.PodNotInjected, "the pod is older than its binding"},
	{finding.NoIdentity, "the pod runs as a service account with no role"},
	{finding.AnnotationMisplaced, "the annotation is on the pod or the workload"},
	{finding.TokenNotMounted, "the pod sets AWS_ROLE_ARN itself"},
	{finding.SDKUnsupported, "the SDK is too old, or is Java's without its STS module; " + minimums},
	{finding.RoleIgnored, "the program has a credential chain of its own, which leaves the role out"},
	unseen("STS refused the token, and the SDK went on to the next provider; its debug log shows the refusal"),
}

const beforeDisablingTags = "Disabling session tags on the association also works, but first change every trust and permission policy " +
	"that tests aws:RequestTag or aws:PrincipalTag, as those that `irsactl migrate` and `fix` write do"
