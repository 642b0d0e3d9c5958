package explain

import (
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

// Causes names the error that e is of, and ranks its causes by what was parsed.
func Causes(e facts.Evidence) Match {
	match := byKind[e.Error]
	match.Causes = slices.Clone(match.Causes)
	switch {
	case e.Error == facts.AccessDenied:
		return denial(e)
	case e.Error == facts.SDKRefusesAgent:
		return tooOld(e.SDK.Name)
	case e.Error == facts.STSModuleMissing && e.SDK.Name == "aws-sdk-dotnet":
		return Match{".NET lacks its STS package", []Cause{{finding.SDKUnsupported, "add the package AWSSDK.SecurityToken"}}, doctor}
	case e.Error == facts.HostUnreachable && isSTS(e.Host):
		return stsUnreachable(e.Host)
	case e.Error == facts.NameUnresolved && isSTS(e.Host):
		match.Error = "STS cannot be reached: its name cannot be resolved"
	case e.Error == facts.CredentialsNotFetched && strings.HasPrefix(e.Action, "eks-auth:"):
		match.Error = "The agent cannot get credentials from EKS Auth"
	case e.Error == facts.NoCredentials:
		match.Causes = append(ownChain(e.Library), match.Causes...)
	case match.Error == "":
		return Match{string(e.Error), []Cause{unseen("this version of irsactl does not know the error")}, doctor}
	}
	return match
}

func isSTS(host string) bool {
	return strings.HasPrefix(host, "sts.") || strings.HasPrefix(host, "sts-fips.")
}

func stsUnreachable(host string) Match {
	causes := []Cause{
		{finding.STSUnreachable, "a private cluster has no VPC endpoint for STS"},
		{finding.EgressBlocked, "a network policy blocks port 443"},
		unseen("a security group, a proxy or a service mesh is in the way"),
	}
	if host != "sts.amazonaws.com" {
		return Match{"STS cannot be reached", causes, doctor}
	}
	global := unseen("a VPC endpoint does not serve the global endpoint; set AWS_STS_REGIONAL_ENDPOINTS=regional and AWS_REGION")
	return Match{"STS cannot be reached at its global endpoint", append([]Cause{global}, causes...), doctor}
}

func tooOld(sdk string) Match {
	name, minimum := "The SDK", "a release of late 2023 or after; "+minimums
	switch sdk {
	case "aws-sdk-go", "aws-sdk-go-v2":
		name, minimum = "The Go SDK", "aws-sdk-go 1.47.11, or aws-sdk-go-v2/config 1.25.0"
	case "aws-sdk-java", "aws-sdk-java-v2":
		name, minimum = "The Java SDK", "2.21.30, or 1.12.746 of version 1"
	case "botocore":
		name, minimum = "The Python SDK or the CLI", "boto3 and botocore 1.34.41, or CLI 1.30.0 or 2.15.0"
	case "aws-sdk-js", "aws-sdk-js-v3":
		name, minimum = "The JavaScript SDK", "3.503.1, though AWS says 3.458.0, or 2.1550.0 of version 2"
	}
	cause := Cause{finding.SDKUnsupported, "the SDK is too old for Pod Identity; use IRSA until it is upgraded to " + minimum}
	return Match{name + " refuses the Pod Identity agent's address", []Cause{cause}, doctor}
}

// ownChain is the cause to put first for a library that finds credentials by its own rules.
func ownChain(library facts.Library) []Cause {
	switch library {
	case "":
		return nil
	case facts.HadoopS3A:
		return []Cause{{finding.RoleIgnored, "S3A's own credential chain leaves out IRSA; set fs.s3a.aws.credentials.provider"}}
	default:
		return []Cause{{finding.RoleIgnored, string(library) + " finds credentials by its own rules, and may be too old or not set to use the role"}}
	}
}
