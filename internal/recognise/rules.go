package recognise

import "github.com/irsactl/irsactl/internal/facts"

// rule knows an error by one of its phrases, with one of needs if it has some. All are in lower case.
type rule struct {
	kind    facts.ErrorKind
	phrases []string
	needs   []string
}

func when(kind facts.ErrorKind, phrases ...string) rule { return rule{kind: kind, phrases: phrases} }

func (r rule) with(needs ...string) rule {
	r.needs = needs
	return r
}

func firstOf(rules []rule, m *message) facts.ErrorKind {
	for i := range rules {
		if r := &rules[i]; m.has(r.phrases...) && (r.needs == nil || m.has(r.needs...)) {
			return r.kind
		}
	}
	return ""
}

// awsSigns show that words which anything might print came from AWS.
var awsSigns = []string{
	"amazonaws.com", "com.amazonaws", "awssdk", "aws-sdk", "aws::", `aws sdk`, "botocore", "when calling the ", "https response error statuscode",
	", request id:", "; request id:", "webidentity", "amazon.", "aws error", "eks auth", ", fault: client",
}

// answers are what AWS says, or an SDK's refusal to ask it. They count at any level of logging, and the first that fits wins.
var answers = []rule{
	when(facts.NoProviderFound, "no openidconnect provider found"),
	when(facts.SeveralAudiences, "token audience contains more than one audience"),
	when(facts.AudienceRefused, "incorrect token audience"),
	when(facts.AudienceMissing, "missing a required claim: aud"),
	when(facts.ThumbprintWrong, "match configured thumbprint"),
	when(facts.IssuerUnreachable, "retrieve verification key from your identity provider", "idpcommunicationerror"),
	when(facts.TokenMalformed, "token provided is not a valid jwt", "service account token cannot be parsed"),
	when(facts.TokenInvalid, "web identity token provided could not be validated"),
	when(facts.TokenExpired, "token expired: current date/time", "idprejectedclaim", "failed basic claim validations"),
	when(facts.TokenExpired, "expiredtoken", "token is expired").
		with("assumerolewithwebidentity", "webidentityerr", "invalididentitytoken", "eks auth", ", fault: client"),
	when(facts.RegionDisabled, "sts is not activated in this region", "regiondisabledexception"),
	when(facts.RoleARNRefused, "request arn is invalid"),
	when(facts.RoleARNRefused, "at 'rolearn' failed to satisfy", "invalid length for parameter rolearn").with("webidentity"),
	when(facts.SessionTooLong, "exceeds the maxsessionduration", "durationseconds exceeds the 1 hour session limit"),
	when(facts.SessionTooLarge, "packedpolicytoolarge", "packed size of session tags"),
	when(facts.WebIdentityRefused,
		"not authorized to perform sts:assumerolewithwebidentity", "not authorized to perform: sts:assumerolewithwebidentity"),
	when(facts.PodIdentityRefused, "does not have permissions to assume the associated role"),
	when(facts.NoAssociationFound, "no service account role association"),
	when(facts.NodeMayNotAuth, "eks-auth:assumeroleforpodidentity").with("not authorized", "accessdenied"),
	when(facts.AgentGotNoToken, "service account token cannot be empty"),
	when(facts.AgentAddressWrong, "called agent through invalid address"),
	when(facts.SDKRefusesAgent, "can only retrieve metadata from these hosts", "is not a valid container metadata service hostname"),
	when(facts.SDKRefusesAgent, "only loopback hosts are allowed"),
	when(facts.SDKRefusesAgent, "has an invalid host", "unsupported hostname", "must use a loopback address", "not an allowed ip").
		with("169.254.170.23", "fd00:ec2::23", "aws_container_credentials_full_uri", "allowed hosts are", "host should resolve to a loopback"),
	when(facts.STSModuleMissing, "module must be on the class path").with("'sts'", "-sts", "web identity"),
	when(facts.STSModuleMissing, "awssdk.securitytoken").with("could not be found", "could not load", "must be available", "filenotfound"),
	when(facts.AnnotationWanted, "an iam role must be associated with service account"),
	when(facts.TrustQuotaExceeded, "aclsizeperrole"),
	when(facts.ProviderQuotaExceeded, "openidconnectprovidersperaccount"),
	when(facts.AssociationTrustInvalid, "trust policy of the role provided is invalid"),
	when(facts.AssociationRoleMissing, "role provided in the request does not exist"),
	when(facts.AssociationCrossAccount, "cross-account pass role"),
	when(facts.StaleTokenUsed, "seconds after warning threshold"),
	when(facts.CredentialsExpired, "security token included in the request is expired", "the provided token has expired"),
	when(facts.CredentialsInvalid, "security token included in the request is invalid", "invalidaccesskeyid", "invalidclienttokenid",
		"access key id you provided does not exist", "unrecognizedclientexception", "aws was not able to validate the provided access cred"),
	when(facts.SessionTokenRefused, "the provided token is malformed or otherwise invalid"),
}

// troubles are the program's own, which an SDK may get past.
var troubles = []rule{
	when(facts.ProfileUnusable, "failed to get shared config profile", "partial credentials found", "profilenotfound:",
		"sharedconfigprofilenotexistserror", "nosuchprofileerror"),
	when(facts.ProfileUnusable, "the config profile (").with("could not be found"),
	when(facts.RegionMissing, "missing required aws_region", "noregionerror", "missingregion", "you must specify a region",
		"invalid configuration: missing region", "missing region in config", "unable to load region from any", "error: region is missing",
		"unable to find a region via the region provider chain", "failed to detect sts aws region", "no regionendpoint or serviceurl"),
	when(facts.CredentialsInvalid, "signaturedoesnotmatch", "invalidsignatureexception", "requesttimetooskewed",
		"request signature we calculated does not match"),
	when(facts.KeysWanted, "awsaccesskeyid not found"),
	when(facts.Throttled, "rate exceeded", "too many requests").with(awsSigns...),
	when(facts.Throttled, "throttling: rate exceeded", "throttlingexception: rate exceeded", "slowdown: please reduce your request rate"),
}

// wrappers count only when nothing in them is more exact.
var wrappers = []rule{
	when(facts.TokenInvalid, "invalididentitytoken"),
	when(facts.TokenExpired, "expiredtokenexception"),
	when(facts.NoCredentials, "unable to locate credentials", "nocredentialproviders", "no ec2 imds role found", "nocredentialserror",
		"unable to load credentials from any", "unable to load aws credentials from any", "could not load credentials from any providers",
		"missing credentials in config", "unable to get iam security credentials", "unable to sign request without credentials",
		"error retrieving credentials from the instance profile", "no providers in chain provided credentials",
		"no signing credentials available", "the credential provider was not enabled", "failed to resolve aws credentials",
		"noauthwithawsexception", "no aws credentials provided by", "missingcredentialserror", "ec2rolerequesterror",
		"no valid aws credentials", "no aws credentials found", "no aws_access_key_id set"),
	// The program built its client with an empty key, or with none.
	when(facts.NoCredentials, "static credentials are empty"),
	when(facts.NoCredentials, "missingauthenticationtoken").with("request is missing authentication token"),
	// The program asks for Java's web identity provider by name, and has no such token.
	when(facts.NoCredentials, "aws.webidentitytokenfile must be set"),
	// A storage library asks instance metadata only for want of other credentials.
	when(facts.NoCredentials, "169.254.169.254/latest/").with("generic s3 error"),
	when(facts.MetadataUnreachable, "ec2metadataerror", "failed to make ec2metadata request", "operation error ec2imds"),
	when(facts.MetadataUnreachable, "ec2metadata", "ec2 metadata", "ec2 instance metadata").with("failed to", "unable to", "not available"),
	when(facts.SecretNotFetched, "failed to fetch secret from all regions", "failed to fetch parameters from all regions"),
	when(facts.CredentialsNotFetched, "webidentityerr", "unable to fetch credentials from eks auth", "could not assume role using web identity",
		"failed to refresh cached credentials", "credentialretrievalerror", "error when retrieving credentials from container-role",
		"credentialsprovidererror", "credentialsendpointerror", "error assuming role from web identity",
		"error retrieving credential from ecs", "error retrieving credentials from container metadata",
		"sts assume role request failed", "an error occurred while loading credentials", "awscredentials.generatenewcredentials",
		"webidentitycredentials.generatenewcredentials"),
	when(facts.CredentialsNotFetched, credentialsRoute).with(unreachable...),
	// A signer says this after a refusal by STS too, so it does not show that the role is ignored.
	when(facts.CredentialsNotFetched, "provider returned no credentials").with("signv4", "sigv4"),
	when(facts.CredentialsNotFetched, "failed to retrieve credentials").with(awsSigns...),
}
