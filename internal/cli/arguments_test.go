package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/index"
)

func TestTargets(t *testing.T) {
	api, web := facts.Ref{Kind: facts.Deployment, Name: "api"}, facts.Ref{Kind: facts.Deployment, Name: "web"}
	for _, c := range []struct {
		args, selector string
		want           []facts.Ref
		wantError      string
	}{
		{args: "deployment.apps/api", want: []facts.Ref{api}},
		{args: "deploy api web", want: []facts.Ref{api, web}},
		{args: "ss/aws", want: []facts.Ref{{Kind: "SecretStore", Name: "aws", Group: "external-secrets.io"}}},
		{args: "role/team/api", want: []facts.Ref{{Kind: facts.RoleKind, Name: "api"}}},
		{args: "deploy/api", selector: "app=web", want: []facts.Ref{api, {Kind: index.SelectorKind, Name: "app=web"}}},
		{selector: "app in (", wantError: "cannot read -l"},
		{args: "deploy/payments/api", wantError: "-n"},
		{args: "arguments_test.go", wantError: "put -f before it"},
		{args: "arn:aws:s3:::bucket", wantError: "not a role ARN"},
	} {
		a := &app{}
		a.selector = c.selector
		got, err := a.targets(strings.Fields(c.args))
		if !slices.Equal(got, c.want) || !strings.Contains(fmt.Sprint(err, hint.Of(err)), c.wantError) {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}
