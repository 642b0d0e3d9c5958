package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/irsactl/irsactl/internal/collect/live"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
	"github.com/irsactl/irsactl/internal/lab"
)

// withResources has a few controllers, each in a namespace of its own, and what they serve in shop.
func withResources() *lab.World {
	w := lab.NewWorld()
	role := func(name, trusted string) string {
		return w.AddRole(lab.RoleARN(name), `{"Effect":"Allow","Principal":{"AWS":"`+trusted+`"},"Action":"sts:AssumeRole"}`).ARN
	}
	const root = "arn:aws:iam::" + lab.AccountID + ":root"
	w.Cluster.Associate("eso", "eso", w.AddRole(lab.RoleARN("eso"), lab.Pods("")).ARN)
	w.AddController("eso", "ghcr.io/external-secrets/external-secrets:v2", "").Run("node-a")
	w.AllowMinting("eso", "eso")
	w.AllowMinting("shop", "unrelated")
	w.AddController("keda", "ghcr.io/kedacore/keda:2", role("keda", root)).Run("node-a")
	w.AddController("ack-system", "public.ecr.aws/aws-controllers-k8s/s3-controller:1", role("ack", root)).Run("node-a")
	w.AddApp("shop", "cart", role("cart", root)).Run("node-a")
	w.AddApp("vault", "reader", role("reader", root))
	mounting := w.AddApp("shop", "mounts", "")
	mounting.Template().Volumes = []corev1.Volume{{Name: "secrets", VolumeSource: corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{
		Driver: facts.SecretsStoreDriver, VolumeAttributes: map[string]string{"secretProviderClass": "class"},
	}}}}
	mounting.Run("node-a").Status.Phase = corev1.PodFailed
	w.AddResource(fmt.Sprintf(`{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {namespace: shop, name: own},
  spec: {provider: {aws: {additionalRoles: ["%s"], role: "%s"}}}}
---
{apiVersion: external-secrets.io/v1, kind: ClusterSecretStore, metadata: {name: shared},
  spec: {provider: {aws: {auth: {jwt: {serviceAccountRef: {name: reader}}}}}}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {namespace: vault, name: password},
  spec: {secretStoreRef: {kind: ClusterSecretStore, name: shared}}}
---
{apiVersion: keda.sh/v1alpha1, kind: TriggerAuthentication, metadata: {namespace: shop, name: auth},
  spec: {podIdentity: {provider: aws, identityOwner: workload}}}
---
{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {namespace: shop, name: scaler},
  spec: {scaleTargetRef: {name: cart}, triggers: [{type: aws-sqs-queue, authenticationRef: {name: auth}}]}}
---
{apiVersion: secrets-store.csi.x-k8s.io/v1, kind: SecretProviderClass, metadata: {namespace: shop, name: class}, spec: {provider: aws}}
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: secrets-store.csi.k8s.io}, spec: {}}
---
{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {namespace: shop, name: cart}, spec: {}}
---
{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {namespace: shop, name: database}, spec: {}}`,
		role("first", lab.RoleARN("eso")), role("last", root)))
	return w
}

func collected(t *testing.T, namespace string, targets ...string) *facts.Snapshot {
	t.Helper()
	request := live.Request{Needs: live.Chains, Namespace: namespace}
	for _, text := range targets {
		target, err := kinds.ParseTarget(text)
		must(t, err)
		request.Targets = append(request.Targets, target)
	}
	result, err := live.New(t.Context(), live.Options{}).Collect(request)
	must(t, err)
	return result.Snapshot
}

// inventory names each fact of a snapshot.
func inventory(s *facts.Snapshot) []string {
	var names []string
	add := func(words ...string) {
		names = append(names, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	for _, r := range s.Resources {
		add(r.Kind, r.String())
	}
	for _, w := range s.Workloads {
		add(w.Kind, w.String())
	}
	for _, p := range s.Pods {
		add("pod of", p.Owner.Name)
	}
	for _, p := range s.FinishedPods {
		add("finished pod of", p.Owner.Name)
	}
	for _, a := range s.ServiceAccounts {
		add("ServiceAccount", a.String(), a.GeneratedBy.Kind)
	}
	for _, a := range s.Associations {
		add("association", a.String())
	}
	for _, b := range s.RoleBindings {
		add("binding", b.Name)
	}
	for _, r := range s.TokenRoles {
		add(r.Kind, r.Name)
	}
	for _, r := range s.Roles {
		add("role", facts.RoleName(r.ARN))
	}
	for _, p := range s.RolePolicies {
		add("policies of", facts.RoleName(p.RoleARN))
	}
	for _, p := range s.Permissions {
		add(facts.RoleName(p.RoleARN), p.Action, facts.RoleName(p.Resource))
	}
	for _, c := range s.Coverage {
		if c.Gap == "" {
			add("covered", string(c.Kind), c.Namespace, c.Name)
		}
	}
	return names
}

func TestCollectFollowsResources(t *testing.T) {
	start(t, withResources()).aws.Deny(readsPolicies)
	for _, c := range []struct{ namespace, target, once, never string }{
		{
			once: "SecretStore shop/own, ExternalSecret vault/password, binding eso-mints, ClusterRole eso-mints, covered rbac, " +
				"first sts:AssumeRole last, first sts:TagSession last, keda sts:AssumeRole cart, " +
				"ServiceAccount shop/cart, ServiceAccount shop/database Cluster, covered resources secretstores.external-secrets.io",
			never: "eso sts:AssumeRole first, binding unrelated-mints, ClusterRole unrelated-mints, ServiceAccount shop/cart Cluster, " +
				"finished pod of mounts, covered resources buckets.source.toolkit.fluxcd.io",
		},
		{
			namespace: "shop", target: "secretstore/own",
			once:  "Deployment eso/eso, pod of eso, ServiceAccount eso/eso, association eso/eso, role last, covered controllers external-secrets",
			never: "Deployment ack-system/ack-system, ServiceAccount vault/reader",
		},
		{
			namespace: "default", target: "clustersecretstore/shared",
			once: "ServiceAccount vault/reader, covered serviceAccounts vault reader, role reader, covered rbac vault, binding eso-mints",
		},
		{
			namespace: "keda", target: "deploy/keda",
			once:  "ScaledObject shop/scaler, Deployment shop/cart, Deployment keda/keda, pod of keda, keda sts:AssumeRole cart",
			never: "SecretStore shop/own",
		},
		{
			namespace: "vault", target: "sa/reader",
			once: "ClusterSecretStore shared, ExternalSecret vault/password, ServiceAccount vault/reader, covered rbac vault",
		},
		{
			namespace: "shop", target: "pod/mounts-" + lab.TemplateHash + "-00001",
			once: "finished pod of mounts, ServiceAccount shop/mounts, SecretProviderClass shop/class, CSIDriver secrets-store.csi.k8s.io",
		},
		{namespace: "shop", target: "widget/none", once: "covered pods shop, pod of cart"},
	} {
		have := inventory(collected(t, c.namespace, strings.Fields(c.target)...))
		for list, want := range map[string]int{c.once: 1, c.never: 0} {
			for name := range strings.SplitSeq(list, ", ") {
				if got := len(slices.DeleteFunc(slices.Clone(have), func(other string) bool { return other != name })); got != want {
					t.Errorf("-n %q %s: got %d of %q, want %d, in %q", c.namespace, c.target, got, name, want, have)
				}
			}
		}
	}
}

func TestCollectReadsACKRoleMaps(t *testing.T) {
	w := withResources()
	w.AddResource(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ack-system, name: ack-role-account-map},
  data: {"1": "` + lab.RoleARN("last") + `", note: private}}`)
	w.AddResource(`{apiVersion: v1, kind: Namespace, metadata: {name: buckets, annotations: {services.k8s.aws/owner-account-id: "1"}}}`)
	start(t, w)
	s := collected(t, "buckets")
	if have := inventory(s); !slices.Contains(have, "policies of ack") || strings.Contains(fmt.Sprint(s.Resources), "private") {
		t.Errorf("got %q and %v", have, s.Resources)
	}
}

func TestCollectAsksOnlyForWhatItNeeds(t *testing.T) {
	b := start(t, withResources())
	var mu sync.Mutex
	var paths []string
	b.proxy(func(w http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		paths = append(paths, r.URL.Path)
		// This is how a server without aggregated discovery answers.
		if r.URL.Path == "/apis" {
			r.Header.Set("Accept", "application/json")
		}
		denied := strings.HasSuffix(r.URL.Path, "/secretstores") || strings.Contains(r.URL.Path, "rbac")
		if denied {
			w.WriteHeader(http.StatusForbidden)
		}
		return denied
	})
	collected(t, "shop", "deploy/cart")
	mu.Lock()
	if slices.ContainsFunc(paths, func(path string) bool { return path == "/apis" || strings.Contains(path, "keda.sh") }) {
		t.Errorf("a plain workload cost %q", paths)
	}
	mu.Unlock()

	s := collected(t, "")
	coverage := facts.IndexCoverage(s.Coverage)
	for scope, want := range map[facts.Scope]bool{
		{Kind: facts.KindResources, Namespace: "shop", Name: "secretstores.external-secrets.io"}: false,
		{Kind: facts.KindRBAC, Namespace: "vault"}:                                               false,
		{Kind: facts.KindResources, Namespace: "shop", Name: "scaledobjects.keda.sh"}:            true,
		{Kind: facts.KindResources, Namespace: "shop", Name: "scaledjobs.keda.sh"}:               true,
	} {
		if record, got := coverage.Covers(scope); got != want || record.Failed || s.Incomplete() {
			t.Errorf("%+v: got %t with %+v", scope, got, record)
		}
	}
}

func TestCollectNamesAResourceOfAnUnknownVersion(t *testing.T) {
	w := lab.NewWorld()
	w.AddResource(`{apiVersion: external-secrets.io/v9, kind: SecretStore, metadata: {namespace: shop, name: new}}`)
	start(t, w)
	if got := collected(t, "shop").Resources; len(got) != 1 || got[0].Name != "new" || !strings.Contains(got[0].Flaw, "v9") {
		t.Errorf("got %+v", got)
	}
}

func TestCollectPagesThroughGeneratedResources(t *testing.T) {
	w := lab.Generate(lab.Size{Pods: 20, Accounts: 20, IRSA: 20, Resources: 1300})
	w.Objects = slices.DeleteFunc(w.Objects, func(o client.Object) bool { return o.GetObjectKind().GroupVersionKind().Kind == "ExternalSecret" })
	start(t, w)
	counts := map[string]int{}
	for _, resource := range collected(t, "").Resources {
		counts[resource.Kind] += len(resource.Requests)
	}
	if got := fmt.Sprint(counts); got != "map[ClusterTriggerAuthentication:1 Issuer:65 ScaledObject:130 SecretStore:520]" {
		t.Errorf("got %s", got)
	}
}
