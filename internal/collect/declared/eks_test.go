package declared

import (
	"testing"

	"github.com/irsactl/irsactl/internal/collect/formattest"
	"github.com/irsactl/irsactl/internal/facts"
)

const roleARN = "arn:aws:iam::111122223333:role/ebs"

var ebsController = facts.Key{Namespace: "kube-system", Name: "ebs-csi-controller-sa"}

func crossplaneAddon(t *testing.T, fields string) *facts.Snapshot {
	t.Helper()
	s, err := formattest.Finished(Reader{}.Finish, `
apiVersion: eks.aws.upbound.io/v1beta1
kind: Addon
metadata: {name: addon}
spec:
  forProvider: {clusterName: prod, `+fields+`}
`)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAnAddonsRoleAnnotatesItsServiceAccount(t *testing.T) {
	got := crossplaneAddon(t, "addonName: aws-ebs-csi-driver, serviceAccountRoleArn: '"+roleARN+"'").ServiceAccounts
	if len(got) != 1 || got[0].Key != ebsController || got[0].Annotations[facts.RoleAnnotation] != roleARN {
		t.Errorf("got %+v", got)
	}
}

func TestAnAddonsAssociationIsInItsNamespace(t *testing.T) {
	got := crossplaneAddon(t, "addonName: aws-ebs-csi-driver, podIdentityAssociation: [{serviceAccount: ebs-csi-controller-sa, roleArn: '"+roleARN+"'}]").Associations
	if len(got) != 1 || got[0].Key != ebsController || got[0].RoleARN != roleARN {
		t.Errorf("got %+v", got)
	}
}

func TestAnAddonWhoseBindingCannotBeToldIsUnread(t *testing.T) {
	for _, fields := range []string{
		"addonName: other, serviceAccountRoleArn: '" + roleARN + "'",
		"addonName: other, podIdentityAssociation: [{serviceAccount: a, roleArn: '" + roleARN + "'}]",
		"addonName: aws-ebs-csi-driver, serviceAccountRoleArnRef: {name: elsewhere}",
	} {
		s := crossplaneAddon(t, fields)
		if len(s.ServiceAccounts)+len(s.Associations) != 0 || len(s.Unread) != 1 || !s.Unread[0].NamesIdentity {
			t.Errorf("%s gives %+v, %+v and unread %+v", fields, s.ServiceAccounts, s.Associations, s.Unread)
		}
	}
}
