package whoami

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

// globalRegion is what most SDKs fall back to for STS.
const globalRegion = "aws-global"

// configure loads the SDK, so that the credentials come from its chain and not from an imitation.
func (a *attempt) configure(link string) bool {
	if a.result.Source == finding.SourceWebIdentity && !facts.IsRoleARN(a.env.RoleARN) {
		return a.stop(link, facts.EnvRoleARN+" is not a role's ARN", finding.Finding{
			Check: finding.RoleARNInvalid, Message: facts.EnvRoleARN + " is missing, or is not a role's ARN",
			Expected: finding.Labelled("the form is", "arn:aws:iam::ACCOUNT:role/NAME"), Found: finding.Labelled("the pod has", a.clean(a.env.RoleARN)),
			Help: "correct the service account's annotation, then re-create the pod",
		})
	}
	client := awshttp.NewBuildableClient().
		WithDialerOptions(func(d *net.Dialer) { d.Timeout, d.Resolver = stepTimeout, a.Resolver }).
		WithTransportOptions(func(t *http.Transport) {
			t.Proxy = func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) }
			t.TLSHandshakeTimeout, t.ResponseHeaderTimeout, t.DisableKeepAlives = stepTimeout, 2*stepTimeout, true
		})
	var err error
	// The defaults mode "auto" would ask instance metadata for the region.
	a.sdk, err = config.LoadDefaultConfig(a.ctx, config.WithHTTPClient(client), config.WithLogger(logging.Nop{}),
		config.WithDefaultRegion(globalRegion), config.WithDefaultsMode(aws.DefaultsModeLegacy),
		config.WithRetryer(func() aws.Retryer { return retry.AddWithMaxAttempts(retry.NewStandard(), 1) }),
		config.WithEndpointCredentialOptions(func(o *endpointcreds.Options) { o.HTTPClient = client }),
		config.WithWebIdentityRoleCredentialOptions(a.webIdentityOptions), config.WithAssumeRoleCredentialOptions(a.assumeRoleOptions))
	if err != nil {
		return a.badSettings(link, err)
	}
	o := sts.NewFromConfig(a.sdk).Options()
	resolved, err := o.EndpointResolverV2.ResolveEndpoint(a.ctx, sts.EndpointParameters{
		Region: &o.Region, Endpoint: o.BaseEndpoint, UseFIPS: aws.Bool(o.EndpointOptions.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled),
		UseDualStack: aws.Bool(o.EndpointOptions.UseDualStackEndpoint == aws.DualStackEndpointStateEnabled),
	})
	if o.BaseEndpoint != nil && (err != nil || resolved.URI.Hostname() == "") {
		return a.stop(link, "the endpoint for STS cannot be used",
			overridden("the endpoint that is set for STS is not a URL, or is set beside FIPS or dual-stack"))
	}
	if err != nil {
		return a.badSettings(link, err)
	}
	a.sts = endpoint{url: &resolved.URI, isSTS: true, overridden: o.BaseEndpoint != nil}
	a.stsOverride, a.result.STSEndpoint = o.BaseEndpoint, a.sts.String()
	switch {
	case a.sts.overridden:
		if a.result.Source == finding.SourceWebIdentity && os.Getenv(facts.EnvSTSEndpoint) == "" {
			a.result.OtherSDKs = append(a.result.OtherSDKs, "Go v2, and SDKs too old to know the setting, may send the token to the real STS")
		}
		return a.pass(link, "STS is overridden, to "+a.sts.String())
	case o.Region == globalRegion:
		a.result.OtherSDKs = append(a.result.OtherSDKs, "with no region, Go v2 fails, and most others call the global endpoint, as whoami does")
	}
	return a.pass(link, "STS is "+a.sts.String())
}

func (a *attempt) badSettings(link string, err error) bool {
	why := a.cause(err)
	if missing, is := errors.AsType[config.SharedConfigProfileNotExistError](err); is {
		why = "there is no profile " + a.clean(missing.Profile)
	}
	return a.stop(link, why, finding.Finding{
		Check: finding.AWSError, Message: "the SDK refuses its settings: " + why, Help: "correct or remove the variable or the profile",
	})
}

func overridden(message string) finding.Finding {
	return finding.Finding{
		Check: finding.EndpointOverridden, Message: message,
		Help: "check " + facts.EnvSTSEndpoint + ", " + facts.EnvEndpoint + " and the profile's endpoint_url; " +
			"set an endpoint for one service alone, as in AWS_ENDPOINT_URL_S3",
	}
}
