package facts

// OtherIssuers are the hosts of the CI and login services that roles often trust, and that are no cluster's.
var OtherIssuers = []string{
	"token.actions.githubusercontent.com", "gitlab.com", "api.bitbucket.org", "oidc.circleci.com", "agent.buildkite.com", "app.terraform.io",
	"accounts.google.com", "cognito-identity.amazonaws.com", "login.microsoftonline.com", "sts.windows.net",
}
