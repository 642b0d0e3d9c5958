package facts

import "time"

// EvidenceSource is where something that happened was recorded.
type EvidenceSource string

// The sources of evidence.
const (
	FromLog         EvidenceSource = "log"
	FromPreviousLog EvidenceSource = "previous-log"
	FromAgentLog    EvidenceSource = "agent-log"
	FromEvent       EvidenceSource = "event"
	// FromStatus is a container's last message, or a resource's condition.
	FromStatus     EvidenceSource = "status"
	FromCloudTrail EvidenceSource = "cloudtrail"
)

// Evidence is what was parsed from a log, an event, a status or a CloudTrail
// record. It never holds the text itself.
type Evidence struct {
	Source EvidenceSource `json:"source"`
	// Time is that of the newest of Count sightings, or zero if none had one.
	Time  time.Time `json:"time,omitzero"`
	Count int       `json:"count,omitzero"`
	Error ErrorKind `json:"error"`

	// Namespace, Object and Container say whose it is. All are empty for a log that the user gave.
	Namespace string `json:"namespace,omitempty"`
	Object    Ref    `json:"object,omitzero"`
	Container string `json:"container,omitempty"`
	// ServiceAccount is a CloudTrail record's subject, or one that a message names.
	ServiceAccount Key `json:"serviceAccount,omitzero"`

	// Caller is the ARN of the session or the user that AWS says made the call.
	Caller string `json:"caller,omitempty"`
	// Action is as IAM names it, and Resource an ARN. For a call to STS, Resource is the role.
	Action   string `json:"action,omitempty"`
	Resource string `json:"resource,omitempty"`
	// Host is the one that was called, with no port.
	Host string `json:"host,omitempty"`
	// DeniedBy is the layer that a denial blames, and ExplicitDeny whether by a Deny.
	DeniedBy     PolicyLayer `json:"deniedBy,omitempty"`
	ExplicitDeny bool        `json:"explicitDeny,omitzero"`
	// Library is one with a credential chain of its own, where the message shows it.
	Library Library `json:"library,omitempty"`
	// SDK is from a user agent, or has only a Name where the wording gives the SDK away.
	SDK Package `json:"sdk,omitzero"`

	Origin Origin `json:"origin,omitzero"`
}

// About is the pod or the resource whose evidence it is.
func (e *Evidence) About() Reference { return Reference{Ref: e.Object, Namespace: e.Namespace} }

// ErrorKind is a sort of thing that happened. Scripts may depend on these.
type ErrorKind string

// What STS answers to a token.
const (
	WebIdentityRefused ErrorKind = "web-identity-refused"
	NoProviderFound    ErrorKind = "no-provider-found"
	AudienceRefused    ErrorKind = "audience-refused"
	SeveralAudiences   ErrorKind = "several-audiences"
	AudienceMissing    ErrorKind = "audience-missing"
	TokenMalformed     ErrorKind = "token-malformed"
	// TokenInvalid is a token that cannot be validated, or lacks a claim other than its audience.
	TokenInvalid      ErrorKind = "token-invalid"
	TokenExpired      ErrorKind = "token-expired"
	IssuerUnreachable ErrorKind = "issuer-unreachable"
	ThumbprintWrong   ErrorKind = "thumbprint-wrong"
	RegionDisabled    ErrorKind = "sts-region-disabled"
	RoleARNRefused    ErrorKind = "role-arn-refused"
	SessionTooLong    ErrorKind = "session-too-long"
	SessionTooLarge   ErrorKind = "session-too-large"
)

// What the agent and EKS Auth answer.
const (
	PodIdentityRefused ErrorKind = "pod-identity-refused"
	NoAssociationFound ErrorKind = "no-association-found"
	NodeMayNotAuth     ErrorKind = "node-may-not-call-eks-auth"
	EKSAuthUnreachable ErrorKind = "eks-auth-unreachable"
	AgentUnreachable   ErrorKind = "agent-unreachable"
	AgentGotNoToken    ErrorKind = "agent-got-no-token"
	AgentAddressWrong  ErrorKind = "agent-address-wrong"
)

// What goes wrong in the program, or on its way to STS.
const (
	// SDKRefusesAgent is an SDK that allows only loopback and ECS addresses.
	SDKRefusesAgent  ErrorKind = "sdk-refuses-agent"
	STSModuleMissing ErrorKind = "sts-module-missing"
	TokenFileMissing ErrorKind = "token-file-missing"
	TokenFileDenied  ErrorKind = "token-file-denied"
	// ProfileUnusable is a profile that is missing, or whose credentials are partial.
	ProfileUnusable ErrorKind = "profile-unusable"
	RegionMissing   ErrorKind = "region-missing"
	NoCredentials   ErrorKind = "no-credentials"
	// MetadataUnreachable is a call to instance metadata for something other than credentials.
	MetadataUnreachable ErrorKind = "metadata-unreachable"
	// NameUnresolved, HostUnreachable and CertificateRefused are about an AWS Host.
	NameUnresolved     ErrorKind = "name-unresolved"
	HostUnreachable    ErrorKind = "host-unreachable"
	CertificateRefused ErrorKind = "certificate-refused"
	// NotSTS is an answer to a call for credentials that did not come from STS.
	NotSTS ErrorKind = "answer-not-from-sts"
	// AnnotationWanted is a controller that finds no role on a ServiceAccount.
	AnnotationWanted ErrorKind = "annotation-wanted"
	// KeysWanted is a controller that was told of no identity, and so looks for a static key.
	KeysWanted ErrorKind = "keys-wanted"
	// SecretNotFetched is the Secrets Store provider's summary, which hides the cause.
	SecretNotFetched ErrorKind = "secret-not-fetched"
	// CredentialsNotFetched is a wrapper with no cause inside it.
	CredentialsNotFetched ErrorKind = "credentials-not-fetched"
)

// What a service answers to the credentials.
const (
	// AccessDenied has whichever of Caller, Action and Resource AWS gave. A bare 403 from S3 has no Caller.
	AccessDenied       ErrorKind = "access-denied"
	CredentialsInvalid ErrorKind = "credentials-invalid"
	CredentialsExpired ErrorKind = "credentials-expired"
	Throttled          ErrorKind = "throttled"
	// SessionTokenRefused is S3's InvalidToken.
	SessionTokenRefused ErrorKind = "session-token-refused"
	// RoleAssumed is a success, in CloudTrail or in the agent's log.
	RoleAssumed ErrorKind = "role-assumed"
)

// What goes wrong while things are set up or audited. None is evidence about a pod's role.
const (
	TrustQuotaExceeded      ErrorKind = "trust-quota-exceeded"
	ProviderQuotaExceeded   ErrorKind = "provider-quota-exceeded"
	AssociationTrustInvalid ErrorKind = "association-trust-invalid"
	AssociationRoleMissing  ErrorKind = "association-role-missing"
	AssociationCrossAccount ErrorKind = "association-cross-account"
	StaleTokenUsed          ErrorKind = "stale-token-used"
)

// AboutPod is false for the kinds that say nothing of a pod's role.
func (k ErrorKind) AboutPod() bool {
	switch k {
	case TrustQuotaExceeded, ProviderQuotaExceeded, AssociationTrustInvalid, AssociationRoleMissing, AssociationCrossAccount, StaleTokenUsed:
		return false
	default:
		return true
	}
}

// PolicyLayer is a sort of policy that can deny a call.
type PolicyLayer string

// The layers, as AWS's messages name them.
const (
	IdentityPolicy        PolicyLayer = "identity-based policy"
	ResourcePolicy        PolicyLayer = "resource-based policy"
	PermissionsBoundary   PolicyLayer = "permissions boundary"
	SessionPolicy         PolicyLayer = "session policy"
	ServiceControlPolicy  PolicyLayer = "service control policy"
	ResourceControlPolicy PolicyLayer = "resource control policy"
	EndpointPolicy        PolicyLayer = "VPC endpoint policy"
)

// Library is one that finds credentials by rules of its own.
type Library string

// The libraries that a message can give away.
const (
	HadoopS3A   Library = "Hadoop S3A"
	MinIO       Library = "minio-go"
	ObjectStore Library = "object_store"
	OpenDAL     Library = "OpenDAL"
)
