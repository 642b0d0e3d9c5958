package whoami

import (
	"cmp"
	"os"
	"slices"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

// chooseSource follows the order of the SDK for Go, which most others share.
func (a *attempt) chooseSource(link string) bool {
	var err error
	a.result.Source = finding.NoSource
	if a.env, err = config.NewEnvConfig(); err != nil {
		return a.badSettings(link, err)
	}
	keys := a.env.Credentials
	a.secrets = []string{keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, a.env.ContainerAuthorizationToken}
	// A profile that cannot be used is reported when the SDK loads it.
	a.profile, _ = config.LoadSharedConfigProfile(a.ctx, a.profileName(), func(o *config.LoadSharedConfigOptions) {
		o.ConfigFiles = []string{cmp.Or(a.env.SharedConfigFile, config.DefaultSharedConfigFilename())}
		o.CredentialsFiles = []string{cmp.Or(a.env.SharedCredentialsFile, config.DefaultSharedCredentialsFilename())}
	})
	held := profileHolds(&a.profile)
	a.consider(finding.SourceKeys, a.env.Credentials.HasKeys(), "an access key in the environment", "no access key and secret in the environment")
	a.consider(finding.SourceWebIdentity, a.env.WebIdentityTokenFilePath != "",
		"IRSA, for "+cmp.Or(a.clean(a.env.RoleARN), "no role"), facts.EnvWebIdentityToken+" is not set")
	a.consider(finding.SourceProfile, held != "", "the profile "+a.profileName()+" has "+held, "no credentials in the profile "+a.profileName())
	a.consider(finding.SourceContainer, a.containerURI() != "", "the endpoint "+a.agent().String(), facts.EnvContainerURI+" is not set")
	a.consider(finding.SourceMetadata, a.env.EC2IMDSClientEnableState != imds.ClientDisabled,
		"the node's role, if the pod can reach it", "AWS_EC2_METADATA_DISABLED is true")
	a.compareSDKs()

	switch {
	case a.env.RoleARN != "" && (a.result.Source == finding.NoSource || a.result.Source == finding.SourceMetadata):
		return a.stop(link, facts.EnvRoleARN+" is set, with no token file", finding.Finding{
			Check:   finding.TokenNotMounted,
			Message: facts.EnvRoleARN + " is set and " + facts.EnvWebIdentityToken + " is not, so an SDK passes over the role",
			Help:    "set both, or leave both to the webhook and re-create the pod",
		})
	case a.result.Source == finding.NoSource:
		return a.stop(link, "none is there", a.withoutRole("the process finds no credentials"))
	}
	return a.pass(link, sourceWords[a.result.Source])
}

var sourceWords = map[finding.SourceName]string{
	finding.SourceKeys: "the access key in the environment", finding.SourceWebIdentity: "the web identity token",
	finding.SourceProfile: "the shared profile", finding.SourceContainer: "the container endpoint", finding.SourceMetadata: "instance metadata",
}

func (a *attempt) consider(name finding.SourceName, present bool, ifPresent, ifAbsent string) {
	source := finding.CredentialSource{Name: name, State: finding.PassedOver, Detail: ifPresent}
	switch {
	case !present:
		source.State, source.Detail = finding.Absent, ifAbsent
	case a.result.Source == finding.NoSource:
		source.State, a.result.Source = finding.Picked, name
	}
	a.result.Sources = append(a.result.Sources, source)
}

func (a *attempt) has(name finding.SourceName) bool {
	return slices.ContainsFunc(a.result.Sources, func(s finding.CredentialSource) bool { return s.Name == name && s.State != finding.Absent })
}

func (a *attempt) profileName() string {
	return cmp.Or(a.env.SharedConfigProfile, config.DefaultSharedConfigProfile)
}

func profileHolds(p *config.SharedConfig) string {
	switch {
	case p.WebIdentityTokenFile != "":
		return "a web identity token"
	case p.RoleARN != "":
		return "a role to assume"
	case p.Credentials.HasKeys():
		return "an access key"
	case p.SSOSessionName != "", p.SSOStartURL != "", p.LoginSession != "":
		return "a login session"
	case p.CredentialProcess != "":
		return "a credential process"
	}
	return ""
}

func (a *attempt) compareSDKs() {
	note := func(applies bool, text string) {
		if applies {
			a.result.OtherSDKs = append(a.result.OtherSDKs, text)
		}
	}
	keys, web := a.result.Source == finding.SourceKeys, a.result.Source == finding.SourceWebIdentity
	note(keys && a.has(finding.SourceWebIdentity), ".NET v3 takes the web identity token before the access key")
	note(keys && a.env.SharedConfigProfile != "", "JavaScript v3 passes over the access key, since "+facts.EnvSharedProfileName+" is set")
	note(!a.env.Credentials.HasKeys() && os.Getenv("AMAZON_ACCESS_KEY_ID") != "", "JavaScript v2 and Ruby take AMAZON_ACCESS_KEY_ID first")
	note(web && a.has(finding.SourceProfile), "JavaScript, Rust and C++ take the profile before the web identity token")
	note(web && a.profile.RoleARN != "", "Python and the AWS CLI assume the profile's role before they look at the token")
	note(web && a.has(finding.SourceContainer), "JavaScript v2 takes the container endpoint before the web identity token")
}

// ownToken names a token that the pod was given, or is "" if it has none.
func (a *attempt) ownToken() string {
	if named := cmp.Or(a.env.WebIdentityTokenFilePath, os.Getenv(facts.EnvContainerToken)); named != "" {
		return a.clean(named)
	}
	for _, path := range a.TokenFiles {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}
