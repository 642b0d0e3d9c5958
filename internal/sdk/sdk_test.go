package sdk

import (
	"testing"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/facts"
)

func TestMechanism(t *testing.T) {
	role, file := facts.EnvVar{Name: facts.EnvRoleARN, Value: "role"}, facts.EnvVar{Name: facts.EnvWebIdentityToken, Value: "/token"}
	agent := facts.EnvVar{Name: facts.EnvContainerURI, Value: "http://" + agentHosts[0] + "/v1/credentials"}
	for name, c := range map[string]struct {
		env  []facts.EnvVar
		want assume.Mechanism
	}{
		"nothing":                      {nil, assume.NoMechanism},
		"an empty role":                {[]facts.EnvVar{{Name: facts.EnvRoleARN}}, assume.NoMechanism},
		"a role alone":                 {[]facts.EnvVar{role}, assume.IRSA},
		"web identity comes first":     {[]facts.EnvVar{agent, role, file}, assume.IRSA},
		"but not without a token file": {[]facts.EnvVar{agent, role}, assume.PodIdentity},
		"another endpoint":             {[]facts.EnvVar{{Name: facts.EnvContainerURI, Value: "http://127.0.0.1/"}}, assume.NoMechanism},
	} {
		if got := VariablesOf(&facts.Container{Env: c.env}).Mechanism(); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestLocate(t *testing.T) {
	spec := &facts.PodSpec{Volumes: []facts.Volume{{Name: "sts", Tokens: []facts.Projection{{Path: "token"}}}, {Name: "empty"}}}
	c := &facts.Container{Mounts: []facts.Mount{
		{Volume: "empty", Path: "/run"}, {Volume: "sts", Path: "/run/sts/"}, {Volume: "sts", Path: "/etc/jwt", SubPath: "token"},
	}}
	for file, want := range map[string]bool{
		"/run/sts/token": true, `C:\run\sts\token`: true, "/run/./sts//token": true, "/etc/jwt": true, facts.APITokenFile: true,
		"/run/sts/other": false, "/run/ststoken": false, "/token": false,
	} {
		if found := Locate(spec, c, file).Token != nil; found != want {
			t.Errorf("%s: got %t", file, found)
		}
	}
}
