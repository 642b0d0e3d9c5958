package finding

import (
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/hint"
)

// CheckID names a check. Scripts depend on these.
type CheckID string

// The checks.
const (
	NoIdentity                CheckID = "no-identity"
	IdentityRemoved           CheckID = "identity-removed"
	BindingUnmatched          CheckID = "binding-unmatched"
	ConfigInvalid             CheckID = "config-invalid"
	ServiceAccountMissing     CheckID = "service-account-missing"
	AnnotationMisplaced       CheckID = "annotation-misplaced"
	RoleARNInvalid            CheckID = "role-arn-invalid"
	RoleNotFound              CheckID = "role-not-found"
	RoleARNMismatch           CheckID = "role-arn-mismatch"
	ProviderMissing           CheckID = "provider-missing"
	ProviderAudienceMissing   CheckID = "provider-audience-missing"
	TrustPrincipalMismatch    CheckID = "trust-principal-mismatch"
	TrustActionMissing        CheckID = "trust-action-missing"
	TrustConditionKeyMismatch CheckID = "trust-condition-key-mismatch"
	TrustSubjectMismatch      CheckID = "trust-subject-mismatch"
	TrustAudienceMismatch     CheckID = "trust-audience-mismatch"
	TrustWildcardLiteral      CheckID = "trust-wildcard-literal"
	TrustConditionUnmet       CheckID = "trust-condition-unmet"
	TrustDenied               CheckID = "trust-denied"
	TrustDuplicateKey         CheckID = "trust-duplicate-key"
	TrustPolicyInvalid        CheckID = "trust-policy-invalid"
	TrustTooBroad             CheckID = "trust-too-broad"
	TrustSize                 CheckID = "trust-size"
	ProviderQuota             CheckID = "provider-quota"
	RolePermissionMissing     CheckID = "role-permission-missing"
	PodNotInjected            CheckID = "pod-not-injected"
	PodStaleRole              CheckID = "pod-stale-role"
	WebhookMissing            CheckID = "webhook-missing"
	TokenNotMounted           CheckID = "token-not-mounted"
	CredentialsShadowed       CheckID = "credentials-shadowed"
	BothMechanisms            CheckID = "both-mechanisms"
	AssociationMissing        CheckID = "association-missing"
	AssociationUnused         CheckID = "association-unused"
	AgentMissing              CheckID = "agent-missing"
	AgentNotReady             CheckID = "agent-not-ready"
	ComputeUnsupported        CheckID = "compute-unsupported"
	AgentProxied              CheckID = "agent-proxied"
	ControllerMisconfigured   CheckID = "controller-misconfigured"
	TokenRequestForbidden     CheckID = "token-request-forbidden"
	RoleAssumesItself         CheckID = "role-assumes-itself"
	RoleIgnored               CheckID = "role-ignored"
	SDKUnsupported            CheckID = "sdk-unsupported"
	KubernetesClientOutdated  CheckID = "kubernetes-client-outdated"
	EgressBlocked             CheckID = "egress-blocked"
	DNSUnavailable            CheckID = "dns-unavailable"
	STSUnreachable            CheckID = "sts-unreachable"
	EndpointOverridden        CheckID = "endpoint-overridden"
	WebhookCAStale            CheckID = "webhook-ca-stale"
	AWSError                  CheckID = "aws-error"
	PodFailing                CheckID = "pod-failing"
	ProbeRefused              CheckID = "probe-refused"
	ActionDenied              CheckID = "action-denied"
	AddonPermissionMissing    CheckID = "addon-permission-missing"
	RolePrivileged            CheckID = "role-privileged"
	TrustDangling             CheckID = "trust-dangling"
	RoleUnused                CheckID = "role-unused"
	ProviderUnused            CheckID = "provider-unused"
	StaticKey                 CheckID = "static-key"
	IssuerKeysDiffer          CheckID = "issuer-keys-differ"
	TokenExpired              CheckID = "token-expired"
	TokenClaimMissing         CheckID = "token-claim-missing"
	TokenAudienceWrong        CheckID = "token-audience-wrong"
	TokenSignatureInvalid     CheckID = "token-signature-invalid"
	StaleToken                CheckID = "stale-token"
	AddonOutdated             CheckID = "addon-outdated"
)

// Check is an entry of the catalogue behind `explain`, SARIF rules and docs/checks.md.
type Check struct {
	ID CheckID `json:"id"`
	// Severity is the usual one; Why says when it differs.
	Severity Severity `json:"severity"`
	Summary  string   `json:"summary"`
	Why      string   `json:"why"`
	Fix      string   `json:"fix"`
}

// CheckByID returns a check of the catalogue.
func CheckByID(id CheckID) (Check, bool) {
	at := slices.IndexFunc(Checks, func(c Check) bool { return c.ID == id })
	if at < 0 {
		return Check{}, false
	}
	return Checks[at], true
}

// CheckIDs returns every id, in the order of the catalogue.
func CheckIDs() []string {
	ids := make([]string, len(Checks))
	for i, check := range Checks {
		ids[i] = string(check.ID)
	}
	return ids
}

// UnknownCheck is the error for an id that is not in the catalogue.
func UnknownCheck(id string) error {
	err := hint.With(fmt.Errorf("there is no check %q", id), "`irsactl explain` lists them")
	if similar, ok := hint.Similar(id, CheckIDs()); ok {
		return hint.With(err, "a check with a similar name exists: "+similar)
	}
	return err
}

// Checks is the catalogue, in the order of the chain.
var Checks = []Check{
	{
		NoIdentity, Error, "A named target has no role",
		"Its service account has neither the role annotation nor a Pod Identity association. The SDK then falls back to the node's role, so errors name a role that nobody chose. Only a target that you name is an error, since most pods need no AWS role. A workload that seems meant for an idle service account with a role gets a note.",
		"Annotate the service account or create an association, then re-create the pods. Check `serviceAccountName` first: a pod that names none runs as `default`.",
	},
	{
		IdentityRemoved, Error, "A change takes a workload's role away",
		"The workload has a role now, and after the manifests or the plan it has none: the annotation is dropped or rendered empty, the association is deleted, or the workload moves to another service account. Running pods keep working until they are replaced. It is a warning, and the verdict is unknown, when either side was not seen whole.",
		"Put the binding back. If the removal is meant, pass `--ignore identity-removed=NAMESPACE/NAME` for that change.",
	},
	{
		BindingUnmatched, Warning, "A binding or a workload misses a near namesake",
		"An association, an annotation or a `serviceAccountName` names something that the input does not have, while something of nearly that name is left without. The verdict is unknown, since the first may exist elsewhere. It is an error where its absence is proven.",
		"Correct the name or the namespace. If both exist, add the missing one to the input.",
	},
	{
		ConfigInvalid, Error, "eksctl will not make what its file says",
		"A field is misspelt, has another letter case or the wrong type, is missing, or excludes another. eksctl then refuses the file, or passes the field over. It is a warning for a field that only a newer eksctl may know.",
		"Correct the line that the finding names. `eksctl utils schema` lists the fields.",
	},
	{
		ServiceAccountMissing, Error, "A workload names a service account that does not exist",
		"Kubernetes creates no pod for it. A pod that already runs gets no new tokens. Only a complete listing or a direct look-up proves this, so files alone never do.",
		"Correct `serviceAccountName`, or create the service account.",
	},
	{
		AnnotationMisplaced, Error, "The role annotation is where the webhook does not look",
		"The webhook reads `eks.amazonaws.com/role-arn` from the service account's annotations and nowhere else. On a pod or workload, as a label, or under a misspelt key, it does nothing, and nothing complains. In a Helm chart this usually means `podAnnotations` in place of `serviceAccount.annotations`.",
		"Annotate the service account, then re-create the pods.",
	},
	{
		RoleARNInvalid, Error, "The annotation is not a role ARN",
		"The webhook copies the value as it is, white space included. STS then answers `Request ARN is invalid`. A planned association gets this too if its role is malformed or in another account.",
		"Use the full form, `arn:aws:iam::ACCOUNT:role/PATH/NAME`, then re-create the pods.",
	},
	{
		RoleNotFound, Error, "The role does not exist",
		"STS gives the same `AccessDenied` for a missing role as for one that refuses, so the error does not show it.",
		"Correct the ARN, or create the role. `irsactl trust --generate` prints its trust policy.",
	},
	{
		RoleARNMismatch, Error, "The role exists under another path or letter case",
		"Role names are unique whatever their path or case, so the console finds the role. STS wants the exact ARN. The advice to strip the path is about the `aws-auth` ConfigMap, and does not apply here.",
		"Use the ARN that `aws iam get-role` prints, then re-create the pods.",
	},
	{
		ProviderMissing, Error, "The role's account has no OIDC provider for the cluster's issuer",
		"IRSA needs the issuer registered in the account of the role, which may not be the cluster's. A rebuilt cluster has a new issuer. Pod Identity needs no provider.",
		"Create the provider. `irsactl provider` prints the commands.",
	},
	{
		ProviderAudienceMissing, Error, "The provider does not accept the token's audience",
		"The audience must be among the provider's client ids, whatever the trust policy says. It is a label, not an endpoint: `sts.amazonaws.com` is right in China too.",
		"Add the audience to the client ids, or project the token with an audience that is there.",
	},
	{
		TrustPrincipalMismatch, Error, "No Allow names the caller",
		"The caller is the cluster's provider under IRSA, `pods.eks.amazonaws.com` under Pod Identity, and the first role for a target role. IAM saves a mistyped provider ARN without complaint, and a principal cannot be a pattern.",
		"Add a statement for the caller. `irsactl fix` prints the narrowest.",
	},
	{
		TrustActionMissing, Error, "The caller is named, and an action that it needs is not allowed",
		"IRSA needs `sts:AssumeRoleWithWebIdentity`. Pod Identity needs `sts:AssumeRole` and `sts:TagSession`, and `sts:AssumeRole*` does not cover the second. With session tags disabled, a missing `sts:TagSession` is a warning and the verdict is unknown, because AWS does not document that case.",
		"Add the action.",
	},
	{
		TrustConditionKeyMismatch, Error, "A condition key is not one that the token has",
		"The keys are the issuer without `https://`, then `:sub` or `:aud`. Another cluster's id, a scheme, a wildcard or a misspelt claim makes a key that is never present, so the condition refuses everyone.",
		"Correct the key.",
	},
	{
		TrustSubjectMismatch, Error, "The policy names another service account",
		"A token's subject is `system:serviceaccount:NAMESPACE:NAME`. A namespace copied from an example, or a name to which Helm added the release, is the usual cause.",
		"Correct the subject, or add this one. Make sure first that the service account should have the role: anyone who can annotate one can name any role.",
	},
	{
		TrustAudienceMismatch, Error, "The policy asks for another audience",
		"The token's audience is `sts.amazonaws.com` unless the annotation `eks.amazonaws.com/audience` or a hand-written volume says otherwise. A policy with no audience condition is fine.",
		"Make the condition and the token agree.",
	},
	{
		TrustWildcardLiteral, Error, "A pattern stands under an Equals operator",
		"Under `StringEquals`, `*` and `?` are plain characters, and no service account has them in its name.",
		"Name the service account exactly, or use `StringLike`.",
	},
	{
		TrustConditionUnmet, Error, "Some other condition fails",
		"A web identity never has `sts:ExternalId` or request tags. Under Pod Identity, `aws:SourceArn` is the cluster's ARN, and request tags are absent when session tags are disabled. A condition on the network is not reported here: it makes the verdict unknown.",
		"Correct or remove the condition.",
	},
	{
		TrustDenied, Error, "A Deny matches",
		"A Deny beats every Allow.",
		"Ask the role's owner. `irsactl fix` never removes a Deny.",
	},
	{
		TrustDuplicateKey, Error, "A policy file repeats a key",
		"IAM's grammar forbids it, and tools that accept it keep one value. With two `StringEquals` blocks, the lost one is often the subject, and the role then admits the whole cluster.",
		"Write the key once, with the contents of both.",
	},
	{
		TrustPolicyInvalid, Error, "IAM will refuse a planned trust policy",
		"It is not valid JSON, misspells an element, or has one that trust policies do not take, such as `Resource` or `NotPrincipal`.",
		"Correct the policy.",
	},
	{
		TrustTooBroad, Warning, "An IRSA role admits service accounts of any namespace",
		"The annotation is no boundary: any pod can project a token and name the role. The causes are no subject condition, a wildcard for the namespace, or a mistyped key under an operator that holds for a missing key. A whole single namespace is only a note. A run over the whole cluster, or over a plan, judges every role that trusts the cluster, bound or not.",
		"Name each service account under `StringEquals`. `irsactl access role/NAME` shows who is admitted now.",
	},
	{
		TrustSize, Warning, "A trust policy has no room for another statement",
		"The default quota is 2,048 characters without white space, which is about four IRSA statements. It is an error when a planned policy exceeds the quota.",
		"List several subjects in one statement, raise quota `L-C07B4B0D`, or use Pod Identity.",
	},
	{
		ProviderQuota, Warning, "An account has used 80% of its OIDC providers",
		"The default quota is 100, and each IRSA cluster takes one. It is an error when a plan exceeds the quota.",
		"Delete providers of clusters that are gone (`irsactl provider --all`), raise quota `L-858F3967`, or use Pod Identity.",
	},
	{
		RolePermissionMissing, Error, "The first role of a chain may not assume the target role",
		"Unless the target is in the same account and names the first role itself, the first role needs a policy of its own. A Deny, a permissions boundary or a session policy stops the hop either way. The first role's own policies decide this check or, where they were not seen, the IAM policy simulator.",
		"Allow `sts:AssumeRole` and `sts:TagSession` on the target in a policy of the first role.",
	},
	{
		PodNotInjected, Error, "The binding exists, and a pod did not get it",
		"The webhook acts once, when a pod is created, and fails silently. The pod is older than the binding, was created while the webhook was down, or opts out by a label or by `skip-containers`.",
		"Re-create the pod. Restarting a container changes nothing.",
	},
	{
		PodStaleRole, Error, "A pod still has an earlier role",
		"A pod keeps the variables that it was created with. It is only a note when the annotation is gone altogether, since something else may be injecting the role. `whoami` reports it when the caller is not the role of `--role`.",
		"Re-create the pod.",
	},
	{
		WebhookMissing, Error, "The pod identity webhook is not configured",
		"Without its MutatingWebhookConfiguration, no pod gets credentials. On EKS the webhook runs on the control plane, so it is normal to find no pod for it.",
		"On EKS, restore the configuration `pod-identity-webhook`. Elsewhere, install amazon-eks-pod-identity-webhook. Then re-create the pods.",
	},
	{
		TokenNotMounted, Error, "A container has no usable token behind its variables",
		"When a container sets `AWS_ROLE_ARN` or `AWS_WEB_IDENTITY_TOKEN_FILE` itself, the webhook adds neither. A path that leads to no projected token has the same effect.",
		"Remove the variable and let the webhook add both, or set both and project the token.",
	},
	{
		CredentialsShadowed, Warning, "A static key comes before the role",
		"Nearly every SDK takes `AWS_ACCESS_KEY_ID` first, so the verdict is unknown. A key from an optional Secret counts only if the Secret exists. Under Pod Identity, `AWS_CONTAINER_CREDENTIALS_RELATIVE_URI` counts too: botocore calls it instead of the agent.",
		"Remove the variable from the pod template.",
	},
	{
		BothMechanisms, Note, "A service account has an association and an annotation",
		"New pods get Pod Identity, even if the IRSA side is broken. Older pods keep IRSA until they are re-created.",
		"Remove the annotation once no pod uses it. `irsactl migrate --to pod-identity` says when.",
	},
	{
		AssociationMissing, Error, "A pod is set up for an association that is gone",
		"The agent answers 404 once its cached credentials run out, up to 6 hours later.",
		"Create the association again, or re-create the pod.",
	},
	{
		AssociationUnused, Warning, "An association names no existing service account",
		"EKS accepts an association before its service account exists, so a typing mistake looks the same as working ahead.",
		"Create the service account, or delete the association.",
	},
	{
		AgentMissing, Error, "No Pod Identity agent runs on the pod's node",
		"The agent serves only its own node. Auto Mode nodes have it built in. Hybrid nodes need the add-on's hybrid DaemonSet.",
		"Install the add-on `eks-pod-identity-agent`, or find out why its DaemonSet leaves the node out.",
	},
	{
		AgentNotReady, Error, "The agent on the pod's node is not ready",
		"Pods on other nodes work, so the fault looks random. `whoami` reports it when the agent does not answer. On nodes with IPv6 disabled, the agent cannot start until it is told to bind to `169.254.170.23` only.",
		"Read the agent's log.",
	},
	{
		ComputeUnsupported, Error, "Pod Identity is used on Fargate or Windows",
		"The webhook injects the variables anyway, and no agent answers.",
		"Use IRSA and delete the association, which would win over the annotation.",
	},
	{
		AgentProxied, Warning, "A proxy may stand between a container and the agent",
		"Some SDKs bypass the proxy for the agent and others do not, so the verdict is unknown. The addresses of the instance metadata service and of ECS do not cover it.",
		"Add `169.254.170.23` and `[fd00:ec2::23]` to `NO_PROXY`.",
	},
	{
		ControllerMisconfigured, Error, "A controller's resource cannot use the binding that there is",
		"Its settings ask for a mechanism, a service account or a role that is not set up, or never use the one that is. It is a warning where the node's role or something unseen may serve instead.",
		"Change the field that the finding names, or add the binding that it asks for.",
	},
	{
		TokenRequestForbidden, Error, "A controller may not mint the token that a resource names",
		"It needs `create` on `serviceaccounts/token` in that namespace. cert-manager's chart no longer grants this from 1.21. From files, which are no whole listing, it is a warning.",
		"Grant it with a Role and a RoleBinding, for that one service account.",
	},
	{
		RoleAssumesItself, Error, "A resource names the role that its controller already has",
		"The field is for a second role, so the controller calls `sts:AssumeRole` on its own. A role does not trust itself unless its policy says so.",
		"Remove the field.",
	},
	{
		RoleIgnored, Error, "The chain holds, and the program does not use its role",
		"It calls as its node or as a user, or finds no credentials. A credentials file, a setting, or a library with a chain of its own comes first or never looks at the token.",
		"Remove what comes first, or make the program use the SDK's default chain.",
	},
	{
		SDKUnsupported, Error, "The SDK cannot use the mechanism",
		"It is too old, or is Java's or .NET's without its STS module. It is a warning if the image also has an SDK that would do.",
		"Upgrade it, or add the module. `irsactl explain sdk-versions` has the minimums.",
	},
	{
		KubernetesClientOutdated, Warning, "An image's Kubernetes client does not refresh its API token",
		"EKS refuses the token 90 days after the container starts.",
		"Upgrade the client library.",
	},
	{
		EgressBlocked, Error, "A network policy keeps a pod from STS, DNS or the agent",
		"Once a policy selects a pod for egress, only what some rule allows gets out. It is a warning until an error or the CNI's settings show that policies are enforced.",
		"Add an egress rule for what the finding names.",
	},
	{
		DNSUnavailable, Error, "A pod cannot resolve STS",
		"The cluster's DNS has no ready pod, or the pod's look-ups fail. A controller that must start before CoreDNS, such as Karpenter, meets this first.",
		"Get the DNS pods running, or set `dnsPolicy: Default` on the pod.",
	},
	{
		STSUnreachable, Error, "A pod cannot reach STS",
		"A private cluster needs a VPC endpoint for STS, which serves only the regional host. A security group, a proxy or an untrusted certificate can also be in the way.",
		"Add the endpoint or a route, and use the regional host.",
	},
	{
		EndpointOverridden, Error, "A call meant for STS goes elsewhere",
		"An endpoint that is set for one service, or for all, also takes the token. It is a warning if only a variable says so.",
		"Set the endpoint for the one service alone, or remove it.",
	},
	{
		WebhookCAStale, Error, "The webhook's `caBundle` lacks the cluster's active CA",
		"After a rotation the API server cannot call the webhook, and lets pods start without their credentials. It is a warning until a pod is seen to have been missed.",
		"Put the active CA into the `caBundle`, then re-create the pods.",
	},
	{
		AWSError, Warning, "The evidence has an AWS error that no other check explains",
		"The chain holds as it is configured now. The error may be older than a fix, or have a cause that no API shows. The verdict is unknown.",
		"Follow the finding's help, and look again with a shorter `--since`.",
	},
	{
		PodFailing, Note, "A pod is crashing, stuck or failed",
		"Nothing that irsactl read ties that to AWS.",
		"Read its log and its events.",
	},
	{
		ProbeRefused, Error, "AWS itself refuses the pod's identity",
		"`irsactl probe` or `whoami` asked with a real token. `probe` asks STS or, for Pod Identity, the policy simulator about the node's role. If every link of the chain holds, the cause is one that no policy shows, such as an organisation's resource control policy.",
		"Mend any broken link first. Otherwise, ask the organisation's administrators, and look the call up in CloudTrail.",
	},
	{
		ActionDenied, Error, "The role may not do what was asked",
		"A log shows the denial, or `--action` asked about the call. The finding names the statement that denies it, or the Allow that comes nearest. Resource, organisation and endpoint policies are not read, and are named only where AWS blames one. It is a warning if AWS blamed the role's own policies and they allow the call now.",
		"Correct the nearest Allow, or review the statement that `irsactl fix` offers. For a Deny, a boundary or another layer, ask its owner.",
	},
	{
		AddonPermissionMissing, Warning, "A well-known add-on's role lacks a permission that it cannot work without",
		"The chain holds, and none of the role's own policies allows the action on any resource. The policy is not attached, or is another add-on's.",
		"Attach the policy that the add-on's documentation gives.",
	},
	{
		IssuerKeysDiffer, Warning, "The issuer does not publish the cluster's signing key",
		"STS verifies tokens with the keys at the issuer's URL. A self-hosted issuer needs them published again after each rotation.",
		"Publish what `kubectl get --raw /openid/v1/jwks` prints.",
	},
	{
		TokenExpired, Error, "A token is outside its lifetime",
		"The kubelet renews the file at 80% of the lifetime. An expired token is a copy, a `subPath` mount, or one that the client read only once.",
		"Read the file again.",
	},
	{
		TokenClaimMissing, Error, "A token lacks a claim that every ID token must have",
		"OpenID Connect requires `iss`, `sub`, `aud`, `exp` and `iat`.",
		"Use a projected service account token.",
	},
	{
		TokenAudienceWrong, Error, "A token is not meant for STS",
		"The Kubernetes API token, a legacy Secret token and a Pod Identity token do not serve for IRSA. STS also refuses a token with several audiences and no `azp`.",
		"Use the file that `AWS_WEB_IDENTITY_TOKEN_FILE` names.",
	},
	{
		TokenSignatureInvalid, Error, "A token's signature does not verify",
		"The token was altered or cut, comes from another issuer, or has a key that was rotated out. `alg: none` and HMAC never verify.",
		"Take a fresh token, and check that the keys are its issuer's.",
	},
	{
		StaleToken, Warning, "A client does not refresh its Kubernetes API token",
		"The token should be read again every hour. EKS goes on accepting an old one for 90 days, and then refuses it. It is an error from 7 days before that.",
		"Upgrade the Kubernetes client library. Until then, a restart buys 90 days.",
	},
	{
		AddonOutdated, Warning, "An add-on is too old to refresh its Kubernetes API token",
		"It will be refused 90 days after its container starts. `irsactl stale-tokens` shows how long it has. A floating tag cannot be judged.",
		"Upgrade the add-on.",
	},
	{
		RolePrivileged, Warning, "A service account reaches a role that is admin, or can make itself so",
		"Whoever can run a pod as that service account has the account. `irsactl audit` follows every hop, and shows the path.",
		"Narrow the role's policies, or cut the path at a trust policy.",
	},
	{
		TrustDangling, Warning, "A role trusts a service account or a provider that does not exist",
		"Whoever creates it gets the role. `irsactl audit` reports it.",
		"Take the statement out of the trust policy, or delete the role.",
	},
	{
		RoleUnused, Note, "A role for this cluster is not in use",
		"Nothing is bound to it, or IAM has recorded no use of it for 90 days. `irsactl audit` reports it.",
		"Delete the role, once you are sure that nothing else uses it.",
	},
	{
		ProviderUnused, Note, "A provider's issuer belongs to no cluster of the account",
		"EKS leaves the provider behind when a cluster is deleted. `irsactl audit` reports it where the region's clusters were listed. It may still serve a cluster of another account.",
		"Delete the provider and the statements that trust it. `irsactl provider --all` names the roles.",
	},
	{
		StaticKey, Warning, "A workload carries a static access key",
		"A key does not expire, and works from anywhere. `irsactl audit` names the variable and the workload, and never the value. Where the key comes before a role, the check is `credentials-shadowed`.",
		"Give the service account a role, and then delete the key in IAM.",
	},
}
