package recognise

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
)

var (
	goOperation = input.Pattern(`^([A-Za-z0-9 -]{2,40}): ([A-Z][A-Za-z0-9]{2,63}),`)
	// prefixes are IAM's names for the services whose SDK name is not just that with spaces and capitals.
	prefixes = map[string]string{
		"cloudwatchlogs": "logs", "eksauth": "eks-auth", "elasticloadbalancingv2": "elasticloadbalancing", "efs": "elasticfilesystem",
		"sfn": "states", "eventbridge": "events", "sesv2": "ses", "resourcegroupstaggingapi": "tag", "bedrockruntime": "bedrock",
		"cognitoidentityprovider": "cognito-idp", "dynamodbstreams": "dynamodb", "acmpca": "acm-pca", "ecrpublic": "ecr-public",
	}
	// s3Actions are the operations that IAM knows by another name.
	s3Actions = map[string]string{
		"HeadObject": "GetObject", "HeadBucket": "ListBucket", "ListObjects": "ListBucket", "ListObjectsV2": "ListBucket",
		"ListBuckets": "ListAllMyBuckets", "CreateMultipartUpload": "PutObject", "UploadPart": "PutObject", "DeleteObjects": "DeleteObject",
		"CompleteMultipartUpload": "PutObject", "ListObjectVersions": "ListBucketVersions", "GetObject": "GetObject", "PutObject": "PutObject",
		"DeleteObject": "DeleteObject", "GetBucketLocation": "GetBucketLocation", "CreateBucket": "CreateBucket",
	}
	// owners are for the SDKs that name an operation and not its service. Only names that one service has are here.
	owners = map[string][]string{
		"sts":            {"AssumeRole", "AssumeRoleWithWebIdentity", "GetCallerIdentity"},
		"secretsmanager": {"GetSecretValue", "DescribeSecret"},
		"ssm":            {"GetParameter", "GetParameters", "GetParametersByPath"},
		"sqs":            {"ReceiveMessage", "GetQueueUrl", "GetQueueAttributes"},
		"dynamodb":       {"GetItem", "PutItem", "UpdateItem", "DeleteItem"},
		"kms":            {"Encrypt", "Decrypt", "GenerateDataKey"},
	}
)

// action returns the innermost call that a message names, as IAM names it.
func (m *message) action(kind facts.ErrorKind) string {
	switch {
	case kind == facts.WebIdentityRefused:
		return "sts:AssumeRoleWithWebIdentity"
	case kind == facts.NodeMayNotAuth || m.has("from eks auth"):
		return "eks-auth:AssumeRoleForPodIdentity"
	case m.has("webidentityerr", "assumerolewithwebidentity", "assume role using web identity"):
		return "sts:AssumeRoleWithWebIdentity"
	}
	const lead = "operation error "
	if at := strings.LastIndex(m.lower, lead); at >= 0 {
		parts := goOperation().FindStringSubmatch(head(m.text[at+len(lead):], 110))
		if parts == nil || parts[1] == "ec2imds" {
			return ""
		}
		return iamAction(strings.ToLower(strings.ReplaceAll(parts[1], " ", "")), parts[2])
	}
	for _, lead := range []string{"when calling the ", "error executing ", " during "} {
		operation := word(m.after(lead))
		if s3Actions[operation] != "" {
			return iamAction("s3", operation)
		}
		for service, operations := range owners {
			if slices.Contains(operations, operation) {
				return iamAction(service, operation)
			}
		}
	}
	return ""
}

func iamAction(service, operation string) string {
	if prefix := prefixes[service]; prefix != "" {
		service = prefix
	}
	if action := s3Actions[operation]; service == "s3" && action != "" {
		operation = action
	}
	return actionAt(service + ":" + operation)
}

func (m *message) library() facts.Library {
	switch {
	case m.has("s3a://", "fs.s3a."):
		return facts.HadoopS3A
	case m.has("minio-go", "minio.errorresponse", "iter bucket: access denied", "s3 object: access denied"):
		return facts.MinIO
	case m.has("opendal", "(permanent) at ", "(temporary) at ", "(persistent) at "):
		return facts.OpenDAL
	case m.has("object_store", "generic s3 error"):
		return facts.ObjectStore
	}
	return ""
}

// wordings give an SDK away. The first that fits wins.
var wordings = []struct {
	sdk     string
	phrases []string
}{
	{"aws-sdk-go-v2", []string{"operation error ", "failed to refresh cached credentials"}},
	{"aws-sdk-go", []string{"webidentityerr", "nocredentialproviders", "credentialsendpointerror", "ec2metadataerror", "only loopback hosts"}},
	{"botocore", []string{"botocore.", "when calling the ", "unable to locate credentials", "retrieve metadata from these hosts"}},
	{"aws-sdk-java-v2", []string{"software.amazon.awssdk", "any of the providers in the chain", "'sts' service module"}},
	{"aws-sdk-java", []string{"com.amazonaws.", "; status code: ", "aws-java-sdk-sts", "has an invalid host", "aws credentials from any provider"}},
	{"aws-sdk-js-v3", []string{"@aws-sdk/", "credentialsprovidererror", "container metadata service hostname"}},
	{"aws-sdk-js", []string{"node_modules/aws-sdk/", "missing credentials in config"}},
	{"aws-sdk-dotnet", []string{"amazon.runtime.", "awssdk.securitytoken", "amazon.s3.", "amazon.securitytoken."}},
	{"aws-sdk-ruby", []string{"aws::sts::", "aws::s3::", "aws::errors::", "seahorse::"}},
	{"aws-sdk-rust", []string{"aws_config::", "aws_smithy", "credentialsnotloaded"}},
	{"aws-sdk-php", []string{"aws http error", "instance profile metadata service"}},
}

func (m *message) sdk() string {
	for _, wording := range wordings {
		if m.has(wording.phrases...) {
			return wording.sdk
		}
	}
	return ""
}
