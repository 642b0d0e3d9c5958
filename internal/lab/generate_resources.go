package lab

import "fmt"

// The generated resources. Each takes a namespace, its own name, an app's name and a role.
const (
	storeYAML = `{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {namespace: %[1]s, name: %[2]s},
  spec: {provider: {aws: {service: SecretsManager, region: eu-west-1, auth: {jwt: {serviceAccountRef: {name: %[3]s}}}}}}}`
	secretYAML = `{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {namespace: %[1]s, name: %[2]s},
  spec: {secretStoreRef: {name: %[2]s}, dataFrom: [{extract: {key: %[3]s}}]}}`
	issuerYAML = `{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {namespace: %[1]s, name: %[2]s},
  spec: {acme: {solvers: [{dns01: {route53: {role: "%[4]s", auth: {kubernetes: {serviceAccountRef: {name: %[3]s}}}}}}]}}}`
	scalerYAML = `{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {namespace: %[1]s, name: %[2]s},
  spec: {scaleTargetRef: {name: %[3]s},
    triggers: [{type: aws-sqs-queue, authenticationRef: {kind: ClusterTriggerAuthentication, name: operator}}]}}`
	rolloutYAML = `{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {namespace: %[1]s, name: %[2]s},
  spec: {template: {spec: {serviceAccountName: %[3]s, containers: [{name: app, image: "app:1"}]}}}}`
)

// addResources adds healthy resources, and their controllers: of every twenty, eight
// stores with a secret each, an issuer, two scaled objects and a Rollout.
func (w *World) addResources(size Size) {
	w.AddController("external-secrets", "ghcr.io/external-secrets/external-secrets:v2.9.0", "").Run("node-0")
	w.AllowMinting("external-secrets", "external-secrets")
	w.AddController("cert-manager", "quay.io/jetstack/cert-manager-controller:v1.21.0", "").Run("node-0")
	w.AllowMinting("cert-manager", "cert-manager")
	w.AddController("keda", "ghcr.io/kedacore/keda:2.20.0", w.AddRole(RoleARN("keda"), Web(Subject("keda:keda"))).ARN).Run("node-0")
	w.AddResource(`{apiVersion: keda.sh/v1alpha1, kind: ClusterTriggerAuthentication, metadata: {name: operator},
  spec: {podIdentity: {provider: aws}}}`)
	for i := range size.Resources {
		// Every twentieth app has a wrong subject, and its neighbour stands in for it.
		app := i / 2 % size.IRSA
		if app%20 == 19 {
			app--
		}
		format, number := storeYAML, i
		switch place := i % 20; {
		case place == 19:
			format = rolloutYAML
		case place > 16:
			format = scalerYAML
		case place == 16:
			format = issuerYAML
		case place%2 == 1:
			format, number = secretYAML, i-1
		}
		namespace, name := fmt.Sprint("team-", app/20), fmt.Sprint("app-", app)
		w.AddResource(fmt.Sprintf(format, namespace, fmt.Sprint("resource-", number), name, RoleARN(namespace+"-"+name)))
	}
}
