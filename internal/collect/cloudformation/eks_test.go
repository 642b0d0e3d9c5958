package cloudformation

import (
	"reflect"
	"testing"

	"github.com/irsactl/irsactl/internal/collect/formattest"
	"github.com/irsactl/irsactl/internal/facts"
)

func withFargateSelector(t *testing.T, selector string) *facts.Snapshot {
	t.Helper()
	s, err := formattest.Finished(Reader{}.Finish, `
Parameters: {Open: {Type: String}}
Resources:
  Profile:
    Type: AWS::EKS::FargateProfile
    Properties: {ClusterName: prod, FargateProfileName: jobs, Selectors: [`+selector+`]}
`)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAFargateProfileHasItsSelectors(t *testing.T) {
	s := withFargateSelector(t, "{Namespace: batch, Labels: [{Key: runs, Value: fargate}]}")
	want := []facts.FargateSelector{{Namespace: "batch", Labels: map[string]string{"runs": "fargate"}}}
	if len(s.FargateProfiles) != 1 || s.FargateProfiles[0].Name != "jobs" || !reflect.DeepEqual(s.FargateProfiles[0].Selectors, want) {
		t.Errorf("got %+v", s.FargateProfiles)
	}
}

func TestAFargateProfileWithAnUnknownSelectorIsUnread(t *testing.T) {
	s := withFargateSelector(t, "{Namespace: !Ref Open}")
	if len(s.FargateProfiles) != 0 || len(s.Unread) != 1 || !s.Unread[0].AffectsAny {
		t.Errorf("got %+v and unread %+v", s.FargateProfiles, s.Unread)
	}
}
