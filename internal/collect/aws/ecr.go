package aws

import (
	"context"
	"encoding/base64"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
)

// ECRLogin returns a login for the private registries of a region. It is the
// caller's own and serves every account, so the registry's account is not sent.
func (c *Client) ECRLogin(ctx context.Context, _, region string) (user, password string, err error) {
	client := ecr.NewFromConfig(c.configIn(region))
	out, failed := call(ctx, c.newService("ecr", otherPace), "GetAuthorizationToken", client.GetAuthorizationToken,
		&ecr.GetAuthorizationTokenInput{})
	if failed != nil {
		return "", "", failed
	}
	for _, data := range out.AuthorizationData {
		login, err := base64.StdEncoding.DecodeString(sdk.ToString(data.AuthorizationToken))
		if user, password, found := strings.Cut(string(login), ":"); err == nil && found {
			return user, password, nil
		}
	}
	return "", "", NewFailure("ecr:GetAuthorizationToken gave no login")
}
