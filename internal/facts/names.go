package facts

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Names that the webhook, the agent and STS agree on.
const (
	AnnotationPrefix         = "eks.amazonaws.com/"
	RoleAnnotation           = AnnotationPrefix + "role-arn"
	AudienceAnnotation       = AnnotationPrefix + "audience"
	RegionalSTSAnnotation    = AnnotationPrefix + "sts-regional-endpoints"
	ExpirationAnnotation     = AnnotationPrefix + "token-expiration"
	SkipContainersAnnotation = AnnotationPrefix + "skip-containers"
	SkipWebhookLabel         = AnnotationPrefix + "skip-pod-identity-webhook"

	SubjectPrefix = "system:serviceaccount:"
	STSAudience   = "sts.amazonaws.com"
	// PodIdentityService is both the service principal and the token's audience.
	PodIdentityService = "pods.eks.amazonaws.com"
	// AgentName is the agent's add-on, DaemonSet, container and image.
	AgentName = "eks-pod-identity-agent"
	// AppNameLabel has a value that starts with AgentName on the agent's pods.
	AppNameLabel = "app.kubernetes.io/name"
	// APITokenFile is where every pod finds its token for the Kubernetes API.
	APITokenFile = "/var/run/secrets/kubernetes.io/serviceaccount/token"
)

// The variables through which an SDK finds its credentials.
const (
	EnvRoleARN           = "AWS_ROLE_ARN"
	EnvWebIdentityToken  = "AWS_WEB_IDENTITY_TOKEN_FILE"
	EnvContainerURI      = "AWS_CONTAINER_CREDENTIALS_FULL_URI"
	EnvRelativeURI       = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"
	EnvContainerToken    = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"
	EnvRegion            = "AWS_REGION"
	EnvDefaultRegion     = "AWS_DEFAULT_REGION"
	EnvRegionalSTS       = "AWS_STS_REGIONAL_ENDPOINTS"
	EnvSharedCredentials = "AWS_SHARED_CREDENTIALS_FILE"
	EnvSharedConfigFile  = "AWS_CONFIG_FILE"
	EnvSharedProfileName = "AWS_PROFILE"
	// An endpoint's variable keeps only its scheme and host, since the rest may hold a password.
	EnvEndpoint    = "AWS_ENDPOINT_URL"
	EnvSTSEndpoint = "AWS_ENDPOINT_URL_STS"
)

// EnvEnforcingMode is the VPC CNI's setting for security groups for pods.
const EnvEnforcingMode = "POD_SECURITY_GROUP_ENFORCING_MODE"

// SecretsStoreDriver hands a pod's token to a provider, which takes a role by rules of its own.
const SecretsStoreDriver = "secrets-store.csi.k8s.io"

// MountpointDriver mounts S3 buckets, as itself or as the pod.
const MountpointDriver = "s3.csi.aws.com"

// Variables that come in several spellings.
var (
	AccessKeyVars = []string{"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AMAZON_ACCESS_KEY_ID"}
	ProxyVars     = []string{"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"}
	NoProxyVars   = []string{"NO_PROXY", "no_proxy"}
)

// Retention says how much of a variable may become a fact.
type Retention int

// A proxy URL may hold a password, so like an access key it keeps only its name.
const (
	KeepNothing Retention = iota
	KeepName
	KeepValue
)

// RetentionOf is the allow-list of variables.
func RetentionOf(name string) Retention {
	switch name {
	case EnvRoleARN, EnvWebIdentityToken, EnvContainerURI, EnvContainerToken, EnvRegion, EnvDefaultRegion, EnvRegionalSTS, EnvEnforcingMode:
		return KeepValue
	case EnvEndpoint, EnvSTSEndpoint:
		return KeepValue
	case EnvSharedCredentials, EnvSharedConfigFile, EnvSharedProfileName, EnvRelativeURI:
		return KeepName
	}
	switch {
	case slices.Contains(NoProxyVars, name):
		return KeepValue
	case slices.Contains(AccessKeyVars, name), slices.Contains(ProxyVars, name):
		return KeepName
	}
	return KeepNothing
}

// IsWebhookAnnotation reports whether the webhook reads the annotation key.
func IsWebhookAnnotation(key string) bool {
	switch key {
	case RoleAnnotation, AudienceAnnotation, RegionalSTSAnnotation, ExpirationAnnotation, SkipContainersAnnotation:
		return true
	}
	return false
}

// ResemblesRoleAnnotation reports whether key is the role annotation or an
// attempt at it. Other systems' keys, such as kube2iam's, are not.
func ResemblesRoleAnnotation(key string) bool {
	key = strings.ToLower(strings.TrimSpace(key))
	if !strings.Contains(key, "rol") && !strings.Contains(key, "arn") {
		return false
	}
	if levenshtein.ComputeDistance(key, RoleAnnotation) <= 3 {
		return true
	}
	prefix, name, qualified := strings.Cut(key, "/")
	if !qualified {
		prefix, name = "", key
	}
	switch strings.NewReplacer("-", "", "_", "", ".", "").Replace(name) {
	case "rolearn":
		return prefix == "" || strings.HasPrefix(prefix, "eks.") || strings.Contains(prefix, "amazon")
	case "role", "arn", "iamrole", "iamrolearn", "arnrole":
		return prefix+"/" == AnnotationPrefix
	}
	return false
}

// Repository is an image reference without its tag or digest.
func Repository(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon]
	}
	return image
}

// IsAgent reports whether the spec is that of the Pod Identity agent.
func (s *PodSpec) IsAgent() bool {
	return strings.HasPrefix(s.Labels[AppNameLabel], AgentName) ||
		slices.ContainsFunc(s.Containers, func(c Container) bool {
			return strings.HasSuffix(Repository(c.Image), AgentName)
		})
}

// Var returns the variable called name. As in a pod, the last one wins.
func (c *Container) Var(name string) (EnvVar, bool) {
	for _, v := range slices.Backward(c.Env) {
		if v.Name == name {
			return v, true
		}
	}
	return EnvVar{}, false
}

// IsSet reports whether the variable has a value, seen or not.
func (v EnvVar) IsSet() bool { return v.Hidden || v.Value != "" }

// Tidied returns a value without the white space, invisible characters and outer
// quotes that pasting leaves in it.
func Tidied(value string) string {
	visible := strings.FieldsFunc(value, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	return strings.Trim(strings.Join(visible, ""), `"'`)
}

// CallsAgent reports whether a container is set up for Pod Identity.
func (s *PodSpec) CallsAgent() bool {
	return slices.ContainsFunc(s.Containers, func(c Container) bool {
		_, set := c.Var(EnvContainerURI)
		return set
	})
}

// IsNodeSession reports whether a session's name is the id of an EC2 instance or a hybrid node.
func IsNodeSession(name string) bool {
	id, isInstance := strings.CutPrefix(strings.TrimPrefix(name, "m"), "i-")
	return isInstance && len(id) >= 8 && len(id) <= 17 && strings.Trim(id, "0123456789abcdef") == ""
}
