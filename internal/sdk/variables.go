// Package sdk says which credentials an AWS SDK would find in a container.
package sdk

import (
	"net/url"
	"slices"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/facts"
)

// Variables are the credential variables that a container has.
type Variables struct {
	Role, WebToken, Uri, AgentToken facts.EnvVar
	// Declared is whether the pod spec has any of them, even empty.
	Declared bool
}

// VariablesOf returns the credential variables of a container.
func VariablesOf(c *facts.Container) Variables {
	var v Variables
	for _, env := range c.Env {
		switch env.Name {
		case facts.EnvRoleARN:
			v.Role = env
		case facts.EnvWebIdentityToken:
			v.WebToken = env
		case facts.EnvContainerURI:
			v.Uri = env
		case facts.EnvContainerToken:
			v.AgentToken = env
		default:
			continue
		}
		v.Declared = true
	}
	return v
}

// The addresses on which the Pod Identity agent listens.
var agentHosts = []string{"169.254.170.23", "fd00:ec2::23"}

func (v Variables) callsAgent() bool {
	if v.Uri.Value == "" {
		return false
	}
	address, err := url.Parse(v.Uri.Value)
	return err == nil && slices.Contains(agentHosts, address.Hostname())
}

// Mechanism is the one that an SDK picks: web identity comes before the agent,
// but is passed over without a token file.
func (v Variables) Mechanism() assume.Mechanism {
	switch {
	case v.WebToken.IsSet():
		return assume.IRSA
	case v.callsAgent():
		return assume.PodIdentity
	case v.Role.IsSet():
		return assume.IRSA
	}
	return assume.NoMechanism
}

// Attempts reports whether an SDK would try to get a role at all.
func (v Variables) Attempts() bool { return v.Mechanism() != assume.NoMechanism }
