package terraform

import (
	"reflect"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
)

func TestAFargateProfileHasItsSelectors(t *testing.T) {
	s, err := read(planOfOne(tfFargateProfile, `{"actions":["create"],"after":{"fargate_profile_name":"jobs",`+
		`"selector":[{"namespace":"batch","labels":{"on":"fargate"}}]},"after_unknown":{"selector":[{"labels":{}}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	want := []facts.FargateSelector{{Namespace: "batch", Labels: map[string]string{"on": "fargate"}}}
	if len(s.FargateProfiles) != 1 || s.FargateProfiles[0].Name != "jobs" || !reflect.DeepEqual(s.FargateProfiles[0].Selectors, want) {
		t.Errorf("got %+v", s.FargateProfiles)
	}
}

func TestAFargateProfileWithAnUnknownSelectorIsUnread(t *testing.T) {
	for name, selector := range map[string]struct{ after, unknown string }{
		"every selector": {`null`, `true`},
		"the namespace":  {`[{}]`, `[{"namespace":true}]`},
		"every label":    {`[{"namespace":"batch"}]`, `[{"labels":true}]`},
		"one label":      {`[{"namespace":"batch","labels":{}}]`, `[{"labels":{"on":true}}]`},
	} {
		s, err := read(planOfOne(tfFargateProfile, `{"actions":["create"],"after":{"fargate_profile_name":"jobs","selector":`+selector.after+
			`},"after_unknown":{"selector":`+selector.unknown+`}}`))
		if err != nil {
			t.Fatal(err)
		}
		if len(s.FargateProfiles) != 0 || len(s.Unread) != 1 || !s.Unread[0].AffectsAny {
			t.Errorf("with %s unknown, got %+v and unread %+v", name, s.FargateProfiles, s.Unread)
		}
	}
}
