package explain

import "github.com/irsactl/irsactl/internal/finding"

const (
	doctor = "irsactl doctor pod/NAME -n NAMESPACE"
	decode = "irsactl decode pod/NAME -n NAMESPACE"
	probe  = "irsactl probe pod/NAME -n NAMESPACE"
)

func unseen(cause string) Cause { return Cause{Cause: cause} }

func tooOld(sdk, phrase, minimum string) Match {
	return Match{
		Error: sdk + " refuses the Pod Identity agent's address", phrases: []string{phrase}, Command: doctor,
		Causes: []Cause{unseen("the SDK is too old for Pod Identity; it needs " + minimum + ", or use IRSA until it is upgraded")},
	}
}

var knownErrors = []Match{
	{
		Error: "Not authorized to perform sts:AssumeRoleWithWebIdentity", Command: doctor,
		phrases: []string{"not authorized to perform sts:assumerolewithwebidentity", "not authorized to perform: sts:assumerolewithwebidentity"},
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
	{
		Error: "No OpenIDConnect provider found in your account", phrases: []string{"no openidconnect provider found"}, Command: "irsactl provider",
		Causes: []Cause{{finding.ProviderMissing, "the provider was never created, is in another account than the role, or is that of the cluster before it was rebuilt"}},
	},
	{
		Error: "The web identity token provided could not be validated", phrases: []string{"web identity token provided could not be validated"}, Command: doctor,
		Causes: []Cause{
			{finding.ProviderMissing, "the role's account has no provider for the issuer"},
			{finding.ProviderAudienceMissing, "the provider lacks the token's audience"},
			{finding.TokenSignatureInvalid, "the token is damaged, or its key is not published"},
		},
	},
	{
		Error: "Incorrect token audience", phrases: []string{"incorrect token audience"}, Command: doctor,
		Causes: []Cause{
			{finding.ProviderAudienceMissing, "the provider's client ids lack sts.amazonaws.com, or misspell it"},
			{finding.TokenAudienceWrong, "the SDK was pointed at another token, such as the Kubernetes API's"},
		},
	},
	{
		Error: "Token audience contains more than one audience", phrases: []string{"more than one audience"}, Command: decode,
		Causes: []Cause{{finding.TokenAudienceWrong, "the token was requested for several audiences, and STS takes one"}},
	},
	{
		Error: "The provider's HTTPS certificate doesn't match configured thumbprint", phrases: []string{"match configured thumbprint"}, Command: "irsactl provider",
		Causes: []Cause{unseen("IAM does not trust the issuer's CA and fell back on the thumbprint, which is out of date; update it")},
	},
	{
		Error: "STS cannot get the issuer's keys", Command: probe,
		phrases: []string{"retrieve verification key from your identity provider", "idpcommunicationerror"},
		Causes: []Cause{
			unseen("a self-hosted issuer's discovery document or keys are not public, or take longer than 5 seconds"),
			unseen("the issuer throttled STS, which passes; retry"),
		},
	},
	{
		Error: "The ID Token provided is not a valid JWT", phrases: []string{"not a valid jwt"}, Command: decode,
		Causes: []Cause{{finding.TokenNotMounted, "the variable names a file that holds no token"}, unseen("the program sends the file's path, or a token that is cut off")},
	},
	{
		Error: "The token has expired or was rejected", Command: decode,
		phrases: []string{"token expired: current date/time", "expiredtokenexception", "idprejectedclaim", "failed basic claim validations"},
		Causes: []Cause{
			{finding.TokenExpired, "the program read the token once, or it is mounted with subPath and never refreshed"},
			unseen("under Pod Identity, an SDK just below the minimum works at first and never reads the file again; boto3 needs 1.34.41"),
			unseen("the node's clock is wrong"),
		},
	},
	{
		Error: "STS is not activated in this region", phrases: []string{"sts is not activated in this region", "regiondisabledexception"}, Command: probe,
		Causes: []Cause{unseen("the role's account has the regional STS endpoint switched off; activate it in IAM's account settings")},
	},
	{
		Error: "Request ARN is invalid", phrases: []string{"request arn is invalid"}, Command: doctor,
		Causes: []Cause{{finding.RoleARNInvalid, "the annotation has an empty account, white space, or the ARN of something that is not a role"}},
	},
	{
		Error: "The requested DurationSeconds exceeds the MaxSessionDuration", phrases: []string{"exceeds the maxsessionduration"},
		Command: "aws iam get-role --role-name ROLE --query Role.MaxSessionDuration",
		Causes:  []Cause{unseen("the program asks for a longer session than the role allows; shorten it, or raise the role's maximum")},
	},
	{
		Error: "Cannot exceed quota for ACLSizePerRole", phrases: []string{"aclsizeperrole"}, Command: "irsactl limits",
		Causes: []Cause{{finding.TrustSize, "the trust policy is longer than the account's quota"}},
	},
	{
		Error: "Cannot exceed quota for OpenIdConnectProvidersPerAccount", phrases: []string{"openidconnectprovidersperaccount"}, Command: "irsactl provider --all",
		Causes: []Cause{{finding.ProviderQuota, "the account has as many providers as it may; some may belong to clusters that are gone"}},
	},
	{
		Error: "EKS does not have permissions to assume the associated role", phrases: []string{"does not have permissions to assume the associated role"}, Command: doctor,
		Causes: []Cause{
			{finding.TrustActionMissing, "the trust policy lacks sts:TagSession"},
			{finding.TrustPrincipalMismatch, "it does not trust pods.eks.amazonaws.com"},
			{finding.TrustConditionUnmet, "a condition fails, such as aws:SourceArn naming the association"},
			unseen("the policy changed seconds ago, and IAM has not caught up"),
		},
	},
	{
		Error: "The token has no service account role association", phrases: []string{"no service account role association"}, Command: doctor,
		Causes: []Cause{{finding.AssociationMissing, "the association was deleted after the pod was created"}},
	},
	{
		Error: "The node may not call eks-auth:AssumeRoleForPodIdentity", phrases: []string{"eks-auth:assumeroleforpodidentity"}, Command: probe,
		Causes: []Cause{unseen("the node's role lacks the permission, which AmazonEKSWorkerNodePolicy has")},
	},
	{
		Error: "The agent cannot read the token", phrases: []string{"service account token cannot be empty", "service account token cannot be parsed"}, Command: doctor,
		Causes: []Cause{
			unseen("the SDK is too old to read AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE; `irsactl explain sdk-versions` has the minimums"),
			{finding.TokenNotMounted, "the variable is missing, or names the wrong file"},
		},
	},
	{
		Error: "Called agent through invalid address", phrases: []string{"called agent through invalid address"}, Command: doctor,
		Causes: []Cause{{finding.AgentProxied, "a proxy or a service mesh changed the address"}},
	},
	{
		Error: "The Pod Identity agent does not answer", Command: doctor,
		phrases: []string{"169.254.170.23…connection refused", "169.254.170.23…timeout", "169.254.170.23…timed out", "169.254.170.23…deadline exceeded",
			"could not connect to the endpoint url…169.254.170.23", "timeout on endpoint url…169.254.170.23", "econnrefused 169.254.170.23"},
		Causes: []Cause{
			{finding.AgentMissing, "no agent runs on the pod's node"},
			{finding.AgentNotReady, "the agent on that node is not ready"},
			{finding.ComputeUnsupported, "the pod runs on Fargate or Windows"},
			{finding.AgentProxied, "the request went to a proxy"},
			unseen("a network policy blocks 169.254.170.23"),
			unseen("the pod has security groups of its own, and the VPC CNI's POD_SECURITY_GROUP_ENFORCING_MODE is not standard"),
		},
	},
	{
		Error: "Not authorized to perform sts:TagSession", phrases: []string{"not authorized to perform: sts:tagsession"}, Command: "irsactl explain irsa-vs-pod-identity",
		Causes: []Cause{{finding.TrustActionMissing, "Pod Identity's session tags pass on to a role that the program assumes itself; allow sts:TagSession on both sides. " + beforeDisablingTags}},
	},
	{
		Error: "PackedPolicyTooLarge", phrases: []string{"packedpolicytoolarge", "packed size of session tags"},
		Command: "irsactl trust ROLE",
		Causes:  []Cause{unseen("Pod Identity's six session tags, with the tags and session policies of a further AssumeRole, make the session too large; send fewer or shorter ones. " + beforeDisablingTags)},
	},
	{
		Error: "Trust policy of the role provided is invalid", phrases: []string{"trust policy of the role provided is invalid"},
		Command: "irsactl trust ROLE --pod-identity --service-account NAMESPACE/NAME",
		Causes:  []Cause{{finding.TrustPrincipalMismatch, "the role does not trust pods.eks.amazonaws.com"}, {finding.TrustActionMissing, "it lacks sts:TagSession"}},
	},
	{
		Error: "Role provided in the request does not exist", phrases: []string{"role provided in the request does not exist"}, Command: "irsactl trust ROLE",
		Causes: []Cause{{finding.RoleNotFound, "the role does not exist, or was created seconds ago"}, {finding.RoleARNMismatch, "the ARN lacks the role's path"}},
	},
	{
		Error: "Cross-account pass role is not allowed", phrases: []string{"cross-account pass role"}, Command: "irsactl migrate --to pod-identity",
		Causes: []Cause{unseen("an association's role must be in the cluster's account; reach the other through a target role")},
	},
	tooOld("The Go SDK", "only loopback hosts are allowed", "aws-sdk-go 1.47.11, or aws-sdk-go-v2 release-2023-11-14"),
	tooOld("The Java SDK", "has an invalid host", "2.21.30, or 1.12.746 of version 1"),
	tooOld("The Python SDK or the CLI", "can only retrieve metadata from these hosts", "boto3 and botocore 1.34.41, or CLI 1.30.0 or 2.15.0"),
	tooOld("The JavaScript SDK", "is not a valid container metadata service hostname", "3.458.0 by AWS's account, though this was seen on 3.490.0 too"),
	{
		Error: "Java lacks its STS module", phrases: []string{"module must be on the class path"}, Command: doctor,
		Causes: []Cause{unseen("add software.amazon.awssdk:sts, or aws-java-sdk-sts for version 1; without it the SDK passes over IRSA and uses the node's role")},
	},
	{
		Error: ".NET lacks its STS package", phrases: []string{"awssdk.securitytoken"}, Command: doctor,
		Causes: []Cause{unseen("add the package AWSSDK.SecurityToken")},
	},
	{
		Error: "The AWS profile does not exist", phrases: []string{"the config profile…could not be found", "failed to get shared config profile"}, Command: doctor,
		Causes: []Cause{unseen("AWS_PROFILE, or the program, names a profile that the container does not have; remove it")},
	},
	{
		Error: "STS cannot be reached", Command: probe,
		phrases: []string{"//sts.…i/o timeout", "//sts.…no such host", "//sts.…connection refused", "//sts.…deadline exceeded", "lookup sts.…no such host",
			"endpoint url: \"https://sts.", "connect to sts.…timed out", "enotfound sts.", "unknownhostexception…sts."},
		Causes: []Cause{
			unseen("a private cluster has no VPC endpoint for STS, or a security group, network policy or DNS is in the way"),
			unseen("the SDK calls the global endpoint, which a VPC endpoint does not serve; set AWS_STS_REGIONAL_ENDPOINTS=regional"),
		},
	},
	{
		Error: "The token file cannot be read", Command: doctor,
		phrases: []string{"eks.amazonaws.com/serviceaccount/…no such file", "eks.amazonaws.com/serviceaccount/…permission denied", "unable to read file at /var/run/secrets"},
		Causes:  []Cause{{finding.TokenNotMounted, "the variable names a path where no token is projected"}, unseen("the process changed its user after it started")},
	},
	{
		Error: "A call was made with the node's role", phrases: []string{"assumed-role/…/i-0"}, Command: doctor,
		Causes: noCredentials,
	},
	{
		Error: "A call was made as an IAM user", phrases: []string{":user/…is not authorized to perform"}, Command: doctor,
		Causes: []Cause{{finding.CredentialsShadowed, "a static key comes before the role"}, unseen("the image or the program's configuration holds a key")},
	},
	{
		Error: "AWS does not accept the credentials", vague: true, Command: doctor,
		phrases: []string{"security token included in the request is", "invalidaccesskeyid", "invalidclienttokenid"},
		Causes: []Cause{
			{finding.CredentialsShadowed, "a static key that is wrong, deleted or expired comes before the role"},
			unseen("the program copied the role's credentials once, and they have expired; let the SDK refresh them"),
		},
	},
	{
		Error: "external-secrets finds no role on the service account", phrases: []string{"an iam role must be associated with service account"}, Command: "irsactl doctor sa/NAME -n NAMESPACE",
		Causes: []Cause{{finding.NoIdentity, "serviceAccountRef needs the IRSA annotation; it cannot use Pod Identity"}},
	},
	{
		Error: "A client's Kubernetes API token is stale", phrases: []string{"seconds after warning threshold"}, Command: "irsactl stale-tokens",
		Causes: []Cause{{finding.StaleToken, "the client read its token once"}},
	},
	{
		Error: "The SDK found no credentials", vague: true, Command: doctor, Causes: noCredentials,
		phrases: []string{"unable to locate credentials", "nocredentialproviders", "no ec2 imds role found", "unable to load credentials from any", "unable to load aws credentials",
			"could not load credentials from any providers", "missing credentials in config", "unable to get iam security credentials",
			"unable to sign request without credentials", "error retrieving credentials from the instance profile", "no providers in chain provided credentials"},
	},
	{
		Error: "The agent cannot get credentials from EKS Auth", vague: true, phrases: []string{"unable to fetch credentials from eks auth"}, Command: probe,
		Causes: []Cause{
			unseen("a private node has no VPC endpoint for eks-auth"),
			unseen("the node's role lacks eks-auth:AssumeRoleForPodIdentity"),
			{finding.AssociationMissing, "the association is gone"},
		},
	},
	{
		Error: "Too many requests", vague: true, phrases: []string{"rate exceeded", "too many requests"}, Command: doctor,
		Causes: []Cause{unseen("the program makes a new client, and so a new session, for each request; keep one")},
	},
	{
		Error: "InvalidIdentityToken", vague: true, phrases: []string{"invalididentitytoken", "webidentityerr"}, Command: doctor,
		Causes: []Cause{{finding.ProviderMissing, "the role's account has no provider for the issuer"}, {finding.ProviderAudienceMissing, "the provider lacks the token's audience"}},
	},
	{
		Error: "A role was assumed, and may not do something", vague: true, phrases: []string{"assumed-role/…is not authorized to perform"},
		Command: probe + " --action ACTION --resource ARN",
		Causes:  []Cause{unseen("the chain works, and the role's own policies do not allow the action"), {finding.PodStaleRole, "the role in the message is not the one that you expect"}},
	},
}

var noCredentials = []Cause{
	{finding.PodNotInjected, "the pod is older than its binding"},
	{finding.NoIdentity, "the pod runs as a service account with no role"},
	{finding.AnnotationMisplaced, "the annotation is on the pod or the workload"},
	{finding.TokenNotMounted, "the pod sets AWS_ROLE_ARN itself"},
	unseen("the SDK is too old, or is Java's without its STS module; `irsactl explain sdk-versions` has the minimums"),
}

const beforeDisablingTags = "Disabling session tags on the association also works, but first change every trust and permission policy " +
	"that tests aws:RequestTag or aws:PrincipalTag, as those that `irsactl migrate` and `fix` write do"
