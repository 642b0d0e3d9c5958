package recognise

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// awsWords name AWS or one of its services, as whole words.
var awsWords = []string{
	"aws", "amazon", "amazonaws", "sts", "s3", "s3a", "sqs", "sns", "ses", "ssm", "kms", "ec2", "ecr", "dynamodb", "kinesis", "firehose",
	"route53", "cloudwatch", "secretsmanager", "bedrock", "athena", "sigv4", "irsa", "boto3", "botocore",
}

// unlistedError takes an error that speaks of AWS and of access for a doubt, though no
// rule has its wording. Both of its kinds name no cause, and so only warn.
func (m *message) unlistedError(level level) facts.ErrorKind {
	isError := level == serious || level == unlevelled && m.has("error:", "error ", "exception:", "panic:", "fatal")
	// The API server's refusals name service accounts, whose names often have these words.
	if !isError || m.has("system:serviceaccount:", "is forbidden") || m.callsOnlyOthers() || m.callsAnotherStore() || !m.speaksOfAWS() {
		return ""
	}
	switch {
	case m.has("access denied", "accessdenied", "not authorized", "forbidden", "http 403", "error 403", "statuscode: 403"):
		return facts.AccessDenied
	case m.has("credential") && m.has("no ", "not ", "n't ", "unable", "fail", "missing", "invalid", "empty"):
		return facts.CredentialsNotFetched
	}
	return ""
}

// speaksOfAWS passes over words that are only a part of a path or a host, such as a node's name.
func (m *message) speaksOfAWS() bool {
	if m.has(".amazonaws.com", "s3://") {
		return !m.has(".rds.amazonaws.com", ".elb.amazonaws.com", ".eks.amazonaws.com", ".cache.amazonaws.com")
	}
	for word := range strings.FieldsFuncSeq(m.lower, func(r rune) bool { return !isLetter(r) && !strings.ContainsRune("0123456789/-.", r) }) {
		if slices.Contains(awsWords, strings.TrimSuffix(word, ".")) {
			return true
		}
	}
	return false
}
