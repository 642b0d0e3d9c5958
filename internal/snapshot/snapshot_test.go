package snapshot

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

func key(namespace, name string) facts.Key { return facts.Key{Namespace: namespace, Name: name} }

func controllerPod(namespace string, name facts.Controller) facts.Pod {
	settings := &facts.ControllerSettings{Name: name, Flags: map[string]string{"cluster-resource-namespace": namespace}}
	return facts.Pod{Key: key(namespace, namespace+"-pod"), Spec: facts.PodSpec{ServiceAccount: "controller", Controller: settings}}
}

func borrowing(kind string, controller facts.Controller, account facts.Key) facts.Resource {
	request := facts.CredentialRequest{Source: facts.FromMintedToken, ServiceAccount: account}
	return facts.Resource{Key: key("", "shared"), Kind: kind, ClusterScoped: true, Controller: controller, Requests: []facts.CredentialRequest{request}}
}

const (
	hopRole  = "arn:aws:iam::111122223333:role/hop"
	hopTrust = `{"Statement":[{"Effect":"Allow","Principal":{"AWS":"444455556666"},"Action":"sts:AssumeRole"}]}`
)

// cluster has "foreign" in whatever does not concern the namespace pay, and "private" in what no snapshot may hold.
func cluster() *facts.Snapshot {
	eso := key("eso", "controller")
	request := facts.CredentialRequest{Role: facts.Hop{ExternalID: "private"}, Hops: []facts.Hop{{RoleARN: hopRole, ExternalID: "private"}}}
	fromSecret := facts.Container{EnvFrom: []facts.EnvFrom{{Ref: facts.Ref{Kind: facts.SecretKind, Name: "of-the-job"}}}}
	return &facts.Snapshot{
		Resources: []facts.Resource{
			{Key: key("pay", "store"), Kind: "SecretStore", Controller: facts.ExternalSecrets, Requests: []facts.CredentialRequest{request}},
			{Key: key("foreign", "scaler"), Kind: "ScaledObject", Controller: facts.KEDA},
			borrowing("ClusterSecretStore", facts.ExternalSecrets, key("vault", "lent")),
			borrowing("ClusterIssuer", facts.CertManager, key("", "dns")),
			{Key: key("", "volume"), Kind: "PersistentVolume", ClusterScoped: true, References: []facts.Reference{{Namespace: "foreign"}}},
			{Key: key("", "foreign"), Kind: "Namespace", ClusterScoped: true, Controller: facts.ACK},
			{Key: key("", "pay"), Kind: "Namespace", ClusterScoped: true, Controller: facts.ACK, RoleMap: map[string]string{"team-id": "ours"}},
			{Key: key("ack", "map"), Kind: facts.ConfigMapKind, Controller: facts.ACK, RoleMap: map[string]string{"s3.ours": "a", "foreign": "b"}},
		},
		Pods: []facts.Pod{
			controllerPod("eso", facts.ExternalSecrets), controllerPod("certs", facts.CertManager), controllerPod("foreign", facts.KEDA),
			{Key: key("eso", "foreign")},
		},
		FinishedPods: []facts.Pod{
			{Key: key("pay", "job"), Spec: facts.PodSpec{Labels: map[string]string{"owner": "private"}, Containers: []facts.Container{fromSecret}}},
			{Key: key("foreign", "job")},
		},
		EnvSources:      []facts.EnvSource{{Key: key("pay", "of-the-job"), Kind: facts.SecretKind}, {Key: key("pay", "private"), Kind: facts.SecretKind}},
		ServiceAccounts: []facts.ServiceAccount{{Key: eso}, {Key: key("vault", "lent")}, {Key: key("certs", "dns")}, {Key: key("vault", "foreign")}},
		Associations:    []facts.Association{{Key: eso}, {Key: key("eso", "foreign")}},
		RoleBindings: []facts.RoleBinding{
			{Key: key("pay", "mint"), Role: facts.Ref{Kind: "ClusterRole", Name: "minter"}, Subjects: []string{eso.Subject(), key("a", "private").Subject()}},
			{Key: key("foreign", "mint"), Role: facts.Ref{Kind: "Role", Name: "minter"}, Subjects: []string{eso.Subject()}},
			{Key: key("pay", "private"), Role: facts.Ref{Kind: "Role", Name: "private"}, Subjects: []string{key("pay", "app").Subject()}},
		},
		TokenRoles: []facts.TokenRole{
			{Key: key("", "minter"), Kind: "ClusterRole"}, {Key: key("foreign", "minter"), Kind: "Role"}, {Key: key("pay", "private"), Kind: "Role"},
		},
		Roles: []facts.Role{{ARN: hopRole, Trust: hopTrust}},
		Coverage: []facts.Coverage{
			{Kind: facts.KindServiceAccounts}, {Kind: facts.KindAssociations}, {Kind: facts.KindResources},
			{Kind: facts.KindControllers}, {Kind: facts.KindRBAC},
		},
	}
}

func encode(t *testing.T, namespace string) (*facts.Snapshot, string) {
	t.Helper()
	s := cluster()
	s.Namespace, s.Before = namespace, cluster()
	text, err := Encode(s)
	if err != nil {
		t.Fatal(err)
	}
	return s, string(text)
}

func TestASnapshotHoldsOnlyWhatVerdictsNeed(t *testing.T) {
	for _, namespace := range []string{"", "pay"} {
		s, text := encode(t, namespace)
		if strings.Contains(text, "private") || strings.Contains(text, "foreign") != (namespace == "") {
			t.Errorf("with -n %q:\n%s", namespace, text)
		}
		if got := s.Resources[0].Requests[0].Hops[0].ExternalID; got != secret.Mask {
			t.Errorf("an external id became %q", got)
		}
		if len(s.Roles) != 1 || s.Roles[0].Trust != hopTrust || len(s.EnvSources) != 1 {
			t.Errorf("with -n %q: got %+v and %+v", namespace, s.Roles, s.EnvSources)
		}
	}
}

func TestANamespaceKeepsWhatServesIt(t *testing.T) {
	s, _ := encode(t, "pay")
	for what, counts := range map[string][2]int{
		"resources":     {len(s.Resources), 5},
		"ACK roles":     {len(s.Resources[len(s.Resources)-1].RoleMap), 1},
		"pods":          {len(s.Pods), 2},
		"finished pods": {len(s.FinishedPods), 1},
		"accounts":      {len(s.ServiceAccounts), 3},
		"associations":  {len(s.Associations), 1},
		"bindings":      {len(s.RoleBindings), 1},
		"roles":         {len(s.TokenRoles), 1},
	} {
		if counts[0] != counts[1] {
			t.Errorf("got %d %s, want %d", counts[0], what, counts[1])
		}
	}
}

func TestCoverageClaimsOnlyWhatIsKept(t *testing.T) {
	s, _ := encode(t, "pay")
	index := facts.IndexCoverage(s.Coverage)
	for scope, want := range map[facts.Scope]bool{
		{Kind: facts.KindServiceAccounts, Namespace: "pay", Name: "any"}:               true,
		{Kind: facts.KindServiceAccounts, Namespace: "vault", Name: "lent"}:            true,
		{Kind: facts.KindServiceAccounts, Namespace: "vault", Name: "foreign"}:         false,
		{Kind: facts.KindAssociations, Namespace: "certs", Name: "controller"}:         true,
		{Kind: facts.KindResources, Name: "clusterissuers.cert-manager.io"}:            true,
		{Kind: facts.KindResources, Namespace: "pay", Name: "issuers.cert-manager.io"}: true,
		{Kind: facts.KindResources, Namespace: "eso", Name: "issuers.cert-manager.io"}: false,
		{Kind: facts.KindControllers, Name: string(facts.ExternalSecrets)}:             true,
		{Kind: facts.KindControllers, Name: string(facts.KEDA)}:                        false,
		{Kind: facts.KindRBAC, Namespace: "vault"}:                                     true,
		{Kind: facts.KindRBAC, Namespace: "foreign"}:                                   false,
	} {
		if _, got := index.Covers(scope); got != want {
			t.Errorf("%+v: got %t", scope, got)
		}
	}
}

func TestOnlyASnapshotIsReplaced(t *testing.T) {
	_, saved := encode(t, "")
	for text, replaceable := range map[string]bool{saved: true, "": true, "kind: Pod\n": false} {
		path := filepath.Join(t.TempDir(), "out.json")
		if err := Save(path, []byte(text)); err != nil {
			t.Fatal(err)
		}
		if err := CheckReplaceable(path); (err == nil) != replaceable {
			t.Errorf("%.20q: got %v", text, err)
		}
	}
}
