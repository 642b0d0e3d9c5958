package policy

import (
	"slices"
	"testing"
)

const callerRole = "arn:aws:iam::111122223333:role/first"

func TestRoleCall(t *testing.T) {
	const alone, withTags = `"sts:AssumeRole"`, `["sts:AssumeRole","sts:TagSession"]`
	team := map[string]string{"Team": "pay"}
	for name, c := range map[string]struct {
		call               RoleCall
		actions, condition string
		want               string
	}{
		"plain":                         {RoleCall{}, alone, "", "yes"},
		"a tag needs TagSession":        {RoleCall{Tags: team}, alone, "", "no"},
		"so does an inherited one":      {RoleCall{Inherited: team}, alone, "", "no"},
		"the external id":               {RoleCall{ExternalID: "x"}, alone, `"sts:ExternalId":"x"`, "yes"},
		"another external id":           {RoleCall{ExternalID: "y"}, alone, `"sts:ExternalId":"x"`, "no"},
		"no external id":                {RoleCall{}, alone, `"sts:ExternalId":"x"`, "no"},
		"a request tag":                 {RoleCall{Tags: team}, withTags, `"aws:RequestTag/team":"pay"`, "yes"},
		"an inherited request tag":      {RoleCall{Inherited: team}, withTags, `"aws:RequestTag/team":"pay"`, "unknown"},
		"a tag of the caller":           {RoleCall{CallerTags: team}, alone, `"aws:PrincipalTag/team":"pay"`, "yes"},
		"a key that only services have": {RoleCall{}, alone, `"aws:SourceAccount":"111122223333"`, "no"},
	} {
		condition := ""
		if c.condition != "" {
			condition = `,"Condition":{"StringEquals":{` + c.condition + `}}`
		}
		p, err := Parse(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"AWS":"` + callerRole + `"},"Action":` + c.actions + condition + `}]}`)
		if err != nil {
			t.Fatal(err)
		}
		c.call.CallerARN = callerRole
		allowed := p.Evaluate(c.call.Request()).Allowed
		if (allowed == Yes) != (c.want == "yes") || (allowed == No) != (c.want == "no") {
			t.Errorf("%s: got %v, want %s", name, allowed, c.want)
		}
	}
}

func TestTheNarrowestStatementsKeepTheExternalIDFromTagSession(t *testing.T) {
	got := RoleCall{CallerARN: callerRole, ExternalID: "x", Tags: map[string]string{"team": "pay"}}.Narrowest()
	if len(got) != 2 || got[0].Equals["sts:ExternalId"] != "x" || !slices.Equal(got[1].Actions, []string{TagSession}) || got[1].Equals != nil {
		t.Errorf("got %+v", got)
	}
}
