package whoami

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// exchanger sends a provider's calls to the endpoint that was tested. The SDK makes a provider's
// client before it reads AWS_ENDPOINT_URL, and would go to the real STS in spite of it.
type exchanger struct {
	attempt *attempt
	web     stscreds.AssumeRoleWithWebIdentityAPIClient
	role    stscreds.AssumeRoleAPIClient
}

func (e exchanger) redirect(o *sts.Options) { o.BaseEndpoint = e.attempt.stsOverride }

func (e exchanger) AssumeRoleWithWebIdentity(ctx context.Context, in *sts.AssumeRoleWithWebIdentityInput,
	options ...func(*sts.Options)) (*sts.AssumeRoleWithWebIdentityOutput, error) {
	return e.web.AssumeRoleWithWebIdentity(ctx, in, append(options, e.redirect)...)
}

func (e exchanger) AssumeRole(ctx context.Context, in *sts.AssumeRoleInput, options ...func(*sts.Options)) (*sts.AssumeRoleOutput, error) {
	return e.role.AssumeRole(ctx, in, append(options, e.redirect)...)
}

// The SDK applies these options twice, and has a client only the second time.

func (a *attempt) webIdentityOptions(o *stscreds.WebIdentityRoleOptions) {
	o.RoleSessionName = cmp.Or(o.RoleSessionName, "irsactl-whoami")
	if o.Client != nil {
		o.Client = exchanger{attempt: a, web: o.Client}
	}
}

func (a *attempt) assumeRoleOptions(o *stscreds.AssumeRoleOptions) {
	if o.Client != nil {
		o.Client = exchanger{attempt: a, role: o.Client}
	}
}
