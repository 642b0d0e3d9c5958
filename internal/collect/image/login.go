package image

import (
	"context"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/irsactl/irsactl/internal/input"
)

const regionName = `([a-z]+(?:-[a-z]+)+-\d+)`

// ecrHost is strict, since our AWS login is sent to whatever it matches.
var ecrHost = input.Pattern(`^(\d{12})\.(?:dkr\.ecr(?:-fips)?\.` + regionName + `\.` +
	`(?:amazonaws\.(?:com|com\.cn|eu)|c2s\.ic\.gov|sc2s\.sgov\.gov|cloud\.adc-e\.uk|csp\.hci\.ic\.gov)|` +
	`dkr-ecr(?:-fips)?\.` + regionName + `\.on\.(?:aws|amazonwebservices\.com\.cn))$`)

// keychain tries our AWS session for ECR, then Docker's credentials.
type keychain struct {
	ctx context.Context
	ecr func(ctx context.Context, account, region string) (user, password string, err error)

	mu     sync.Mutex
	logins map[string]authn.Authenticator
}

func (k *keychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	host := target.RegistryStr()
	if login := k.logins[host]; login != nil {
		return login, nil
	}
	var refused error
	if m := ecrHost().FindStringSubmatch(host); m != nil && k.ecr != nil {
		user, password, err := k.ecr(k.ctx, m[1], m[2]+m[3])
		if err == nil {
			k.logins[host] = &authn.Basic{Username: user, Password: password}
			return k.logins[host], nil
		}
		refused = reasonError("cannot log in to ECR: " + err.Error())
	}
	// A broken credential helper should not keep a public image from being read.
	if login, err := authn.Resolve(k.ctx, authn.DefaultKeychain, target); err == nil && login != authn.Anonymous {
		return login, nil
	}
	return authn.Anonymous, refused
}
