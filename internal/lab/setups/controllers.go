package setups

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab"
)

// ControllerSetup is a world with a controller, and its right answer. The answers
// are model-labelled, from each controller's documentation and source.
type ControllerSetup struct {
	Name string
	// Check is the only finding. Without one, every verdict is ok.
	Check finding.CheckID
	// Target is a resource or a workload in payments that leads to the same answer.
	Target string
	// Doubtful marks an answer that is a warning, and Unproven one that is so only from files.
	Doubtful, Unproven bool
	build              func(*lab.World)
}

// World builds the setup.
func (s ControllerSetup) World() *lab.World {
	w := lab.NewWorld()
	s.build(w)
	return w
}

// ControllerNamed returns the setup of a name.
func ControllerNamed(name string) ControllerSetup {
	for _, s := range Controllers {
		if s.Name == name {
			return s
		}
	}
	panic("no setup is called " + name)
}

var (
	ownRole  = lab.RoleARN("controller")
	nextRole = lab.RoleARN("next")
)

type binding int

const (
	unbound binding = iota
	byIRSA
	byPodIdentity
)

// install runs a controller as system/controller.
func install(w *lab.World, image string, bound binding, args ...string) {
	app := w.AddApp("system", "controller", "")
	switch bound {
	case byIRSA:
		app.Account.Annotations = map[string]string{lab.RoleAnnotation: w.AddRole(ownRole, lab.Web(lab.Subject("system:controller"))).ARN}
	case byPodIdentity:
		w.Cluster.Associate("system", "controller", w.AddRole(ownRole, lab.Pods("")).ARN)
	case unbound:
	}
	app.Template().Containers[0].Image, app.Template().Containers[0].Args = image, args
	app.Run("node-a")
}

func trustsRole(arn, actions, conditions string) string {
	return `{"Effect":"Allow","Principal":{"AWS":"` + arn + `"},"Action":[` + actions + `],"Condition":{` + conditions + `}}`
}

const (
	assumeOnly   = `"sts:AssumeRole"`
	assumeAndTag = `"sts:AssumeRole","sts:TagSession"`
)

// borrowed adds payments/reader, with no pod, and a role that trusts it.
func borrowed(w *lab.World, annotated bool) {
	role := w.AddRole(lab.RoleARN("reader"), lab.Web(lab.Subject("payments:reader"))).ARN
	annotations := "{}"
	if annotated {
		annotations = "{" + lab.RoleAnnotation + ": '" + role + "'}"
	}
	w.AddResource("{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader, namespace: payments, annotations: " + annotations + "}}")
}

// mayMint binds the controller to a ClusterRole that may create a resource.
func mayMint(w *lab.World, resource string) {
	w.AddResource(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: controller},
  rules: [{apiGroups: [""], resources: [` + resource + `], verbs: [create]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: controller},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: controller},
  subjects: [{kind: ServiceAccount, name: controller, namespace: system}]}`)
}

func add(w *lab.World, apiVersion, kind, spec string) {
	metadata := "{name: aws, namespace: payments}"
	if strings.HasPrefix(kind, "Cluster") || kind == "IAMRoleSelector" || kind == "ProviderConfig" {
		metadata = "{name: aws}"
	}
	w.AddResource(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: %s, spec: %s}", apiVersion, kind, metadata, spec))
}

const (
	esoImage   = "external-secrets/external-secrets:v2.0.0"
	storeToken = "auth: {jwt: {serviceAccountRef: {name: reader}}}"
)

func store(w *lab.World, settings string) {
	add(w, "external-secrets.io/v1", "SecretStore", "{provider: {aws: {service: SecretsManager, "+settings+"}}}")
}

func mintingStore(annotated bool, settings string) func(*lab.World) {
	return func(w *lab.World) {
		install(w, esoImage, unbound)
		mayMint(w, "serviceaccounts/token")
		borrowed(w, annotated)
		store(w, settings)
	}
}

func storeWithHop(bound binding, settings, trust string) func(*lab.World) {
	return func(w *lab.World) {
		install(w, esoImage, bound)
		w.AddRole(nextRole, trust)
		store(w, "role: '"+nextRole+"', "+settings)
	}
}

func clusterStore(annotated bool) func(*lab.World) {
	return func(w *lab.World) {
		install(w, esoImage, unbound)
		mayMint(w, "serviceaccounts/token")
		borrowed(w, annotated)
		add(w, "external-secrets.io/v1", "ClusterSecretStore", "{provider: {aws: {"+storeToken+"}}}")
		add(w, "external-secrets.io/v1", "ExternalSecret", "{secretStoreRef: {kind: ClusterSecretStore, name: aws}}")
	}
}

func generator(subject string) func(*lab.World) {
	return func(w *lab.World) {
		mintingStore(true, "auth: {secretRef: {}}")(w)
		w.Home().Roles[0].Trust = lab.Policy(lab.Web(lab.Subject(subject)))
		add(w, "generators.external-secrets.io/v1alpha1", "ECRAuthorizationToken", "{"+storeToken+"}")
	}
}

func issuer(kind, route53 string, bound binding, args ...string) func(*lab.World) {
	return func(w *lab.World) {
		install(w, "jetstack/cert-manager-controller:v1.21.0", bound, args...)
		add(w, "cert-manager.io/v1", kind, "{acme: {solvers: [{dns01: {route53: {region: eu-west-1, "+route53+"}}}]}}")
	}
}

func mintingIssuer(role, mayCreate string) func(*lab.World) {
	return func(w *lab.World) {
		issuer("Issuer", "auth: {kubernetes: {serviceAccountRef: {name: reader}}}, role: '"+role+"'", unbound)(w)
		mayMint(w, mayCreate)
		borrowed(w, false)
	}
}

// scaler has KEDA scale payments/api, whose role has one more statement.
func scaler(podIdentity string, statements ...string) func(*lab.World) {
	return func(w *lab.World) {
		install(w, "kedacore/keda:2.20.0", byIRSA)
		w.AddApp("payments", "api", w.AddRole(APIRole, append(statements, TrustsAPI)...).ARN).Run("node-a")
		reference := ""
		if podIdentity != "" {
			add(w, "keda.sh/v1alpha1", "TriggerAuthentication", "{podIdentity: {"+podIdentity+"}}")
			reference = ", authenticationRef: {name: aws}"
		}
		add(w, "keda.sh/v1alpha1", "ScaledObject", "{scaleTargetRef: {name: api}, triggers: [{type: aws-sqs-queue"+reference+"}]}")
	}
}

// mounter runs payments/api with a volume.
func mounter(w *lab.World, bound binding, volume corev1.VolumeSource) {
	app := w.AddApp("payments", "api", "")
	switch bound {
	case byIRSA:
		app.Account.Annotations = map[string]string{lab.RoleAnnotation: w.AddRole(APIRole, TrustsAPI).ARN}
	case byPodIdentity:
		w.Cluster.Associate("payments", "api", w.AddRole(APIRole, lab.Pods("")).ARN)
	case unbound:
	}
	app.Template().Volumes = []corev1.Volume{{Name: "data", VolumeSource: volume}}
	app.Run("node-a")
}

const bothAudiences = "[{audience: sts.amazonaws.com}, {audience: pods.eks.amazonaws.com}]"

func csiDriver(w *lab.World, name, tokenRequests string) {
	w.AddResource("{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: " + name + "}, spec: {tokenRequests: " + tokenRequests + "}}")
}

func secretsVolume(bound binding, parameters, tokenRequests, version string) func(*lab.World) {
	return func(w *lab.World) {
		const driver = "secrets-store.csi.k8s.io"
		install(w, "aws-secrets-manager/secrets-store-csi-driver-provider-aws:"+version, unbound)
		csiDriver(w, driver, tokenRequests)
		add(w, "secrets-store.csi.x-k8s.io/v1", "SecretProviderClass", "{provider: aws, parameters: {"+parameters+"}}")
		mounter(w, bound, corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: driver, VolumeAttributes: map[string]string{"secretProviderClass": "aws"}}})
	}
}

func bucket(driver, pod binding, attributes string) func(*lab.World) {
	return func(w *lab.World) {
		install(w, "mountpoint-s3-csi-driver/aws-mountpoint-s3-csi-driver:v2.7.0", driver)
		csiDriver(w, "s3.csi.aws.com", bothAudiences)
		w.AddResource(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: bucket}, spec: {accessModes: [ReadWriteMany], capacity: {storage: 1Gi},
  claimRef: {namespace: payments, name: bucket}, csi: {driver: s3.csi.aws.com, volumeHandle: bucket, volumeAttributes: {` + attributes + `}}}}`)
		mounter(w, pod, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "bucket"}})
	}
}

func fluxSource(version, settings string, bound binding, args ...string) func(*lab.World) {
	return func(w *lab.World) {
		install(w, "fluxcd/source-controller:"+version, bound, args...)
		mayMint(w, "serviceaccounts/token")
		borrowed(w, true)
		add(w, "source.toolkit.fluxcd.io/v1", "OCIRepository", "{provider: aws, "+settings+"}")
	}
}

func providerConfig(bound binding, spec string) func(*lab.World) {
	return func(w *lab.World) {
		install(w, "crossplane-contrib/provider-aws-s3:v2.6.0", bound)
		w.AddRole(nextRole, trustsRole(ownRole, assumeOnly, `"StringEquals":{"sts:ExternalId":"hunter2"}`))
		add(w, "aws.upbound.io/v1beta1", "ProviderConfig", spec)
	}
}

const ackImage = "aws-controllers-k8s/s3-controller:1.0.30"

func accountMap(key string) func(*lab.World) {
	return func(w *lab.World) {
		install(w, ackImage, byIRSA)
		w.AddRole(nextRole, trustsRole(ownRole, assumeOnly, ""))
		w.AddResource(`{apiVersion: v1, kind: Namespace, metadata: {name: buckets, annotations: {services.k8s.aws/owner-account-id: "111122223333"}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: ack-role-account-map, namespace: ack-system}, data: {"` + key + `": "` + nextRole + `"}}`)
	}
}

func roleSelector(args ...string) func(*lab.World) {
	return func(w *lab.World) {
		install(w, ackImage, byIRSA, args...)
		w.AddRole(nextRole, trustsRole(ownRole, assumeOnly, ""))
		add(w, "services.k8s.aws/v1alpha1", "IAMRoleSelector", "{arn: '"+nextRole+"'}")
	}
}

// workload adds a custom workload beside payments/reader.
func workload(apiVersion, kind, spec string) func(*lab.World) {
	return func(w *lab.World) {
		borrowed(w, true)
		add(w, apiVersion, kind, spec)
	}
}

func database(subject string) func(*lab.World) {
	return func(w *lab.World) {
		w.AddRole(nextRole, lab.Web(lab.Subject(subject)))
		add(w, "postgresql.cnpg.io/v1", "Cluster", "{serviceAccountTemplate: {metadata: {annotations: {"+lab.RoleAnnotation+": '"+nextRole+"'}}}}")
		w.Objects[len(w.Objects)-1].SetNamespace("payments")
	}
}

const (
	misconfigured = finding.ControllerMisconfigured
	fluxGate      = "--feature-gates=ObjectLevelWorkloadIdentity=true"
	byWorkload    = "provider: aws, identityOwner: workload"
	needsID       = `"StringEquals":{"sts:ExternalId":"hunter2"}`
	needsTeam     = `"StringEquals":{"aws:RequestTag/team":"payments"}`
	rollout       = "{template: {spec: {serviceAccountName: reader, containers: [{name: app, image: app, env: [%s]}]}}}"
)

// Controllers has a broken and a healthy setup for each controller, side by side.
var Controllers = []ControllerSetup{
	{Name: "store borrows a token", Target: "secretstore/aws", build: mintingStore(true, storeToken)},
	{Name: "store borrows an account with no role", Check: misconfigured, Target: "ss/aws", build: mintingStore(false, storeToken)},
	{Name: "store borrows from another namespace", Check: misconfigured, Target: "secretstore/aws",
		build: mintingStore(true, "auth: {jwt: {serviceAccountRef: {name: reader, namespace: shop}}}")},
	{Name: "store adds an audience", Check: misconfigured, Target: "secretstore/aws",
		build: mintingStore(true, "auth: {jwt: {serviceAccountRef: {name: reader, audiences: [vault]}}}")},
	{Name: "store of a controller with no role", Check: misconfigured, Target: "secretstore/aws", build: mintingStore(true, "region: eu-west-1")},
	{Name: "store with a second role", Target: "secretstore/aws", build: storeWithHop(byIRSA, "", trustsRole(ownRole, assumeOnly, ""))},
	{Name: "store whose second role has the trust of a first", Check: finding.TrustPrincipalMismatch, Target: "secretstore/aws",
		build: storeWithHop(byIRSA, "", lab.Web(lab.Subject("system:controller")))},
	{Name: "store sends the external id", Target: "secretstore/aws", build: storeWithHop(byIRSA, "externalID: hunter2", trustsRole(ownRole, assumeOnly, needsID))},
	{Name: "store sends no external id", Check: finding.TrustConditionUnmet, Target: "secretstore/aws",
		build: storeWithHop(byIRSA, "", trustsRole(ownRole, assumeOnly, needsID))},
	{Name: "store sends a tag", Target: "secretstore/aws",
		build: storeWithHop(byIRSA, "sessionTags: [{key: team, value: payments}]", trustsRole(ownRole, assumeAndTag, needsTeam))},
	{Name: "store sends a tag that it may not", Check: finding.TrustActionMissing, Target: "secretstore/aws",
		build: storeWithHop(byIRSA, "sessionTags: [{key: team, value: payments}]", trustsRole(ownRole, assumeOnly, ""))},
	{Name: "store after Pod Identity", Target: "secretstore/aws", build: storeWithHop(byPodIdentity, "", trustsRole(ownRole, assumeAndTag, ""))},
	{Name: "store after Pod Identity without TagSession", Check: finding.TrustActionMissing, Target: "secretstore/aws",
		build: storeWithHop(byPodIdentity, "", trustsRole(ownRole, assumeOnly, ""))},
	{Name: "store whose third role trusts the first", Check: finding.TrustPrincipalMismatch, Target: "secretstore/aws", build: func(w *lab.World) {
		middle := w.AddRole(lab.RoleARN("middle"), trustsRole(ownRole, assumeOnly, "")).ARN
		storeWithHop(byIRSA, "additionalRoles: ['"+middle+"']", trustsRole(ownRole, assumeOnly, ""))(w)
	}},
	{Name: "cluster store in the secret's namespace", Target: "externalsecret/aws", build: clusterStore(true)},
	{Name: "cluster store with no role there", Check: misconfigured, Target: "clustersecretstore/aws", build: clusterStore(false)},
	{Name: "ECR generator", Target: "ecrauthorizationtoken/aws", build: generator("payments:reader")},
	{Name: "ECR generator whose role trusts the controller", Check: finding.TrustSubjectMismatch, Target: "ecrauthorizationtoken/aws", build: generator("system:controller")},

	{Name: "cluster issuer", Target: "clusterissuer/aws", build: issuer("ClusterIssuer", "", byIRSA)},
	{Name: "cluster issuer names its own role", Check: finding.RoleAssumesItself, Target: "clusterissuer/aws", build: issuer("ClusterIssuer", "role: '"+ownRole+"'", byIRSA)},
	{Name: "issuer with ambient credentials", Target: "issuer/aws", build: issuer("Issuer", "", byIRSA, "--issuer-ambient-credentials")},
	{Name: "issuer without ambient credentials", Check: misconfigured, Target: "issuer/aws", build: issuer("Issuer", "", byIRSA)},
	{Name: "issuer borrows a token", Target: "issuer/aws", build: mintingIssuer(lab.RoleARN("reader"), "serviceaccounts/token")},
	{Name: "issuer borrows a token for no role", Check: misconfigured, Target: "issuer/aws", build: mintingIssuer("", "serviceaccounts/token")},
	{Name: "issuer may not mint", Check: finding.TokenRequestForbidden, Unproven: true, Target: "issuer/aws", build: mintingIssuer(lab.RoleARN("reader"), "events")},

	{Name: "scaler by the operator's token", Target: "scaledobject/aws", build: scaler(byWorkload, lab.Web(lab.Subject("system:controller")))},
	{Name: "scaler by the operator's role", Target: "triggerauthentication/aws", build: scaler(byWorkload, trustsRole(ownRole, assumeOnly, ""))},
	{Name: "scaler whose role trusts only the workload", Check: finding.TrustSubjectMismatch, Target: "scaledobject/aws", build: scaler(byWorkload)},
	{Name: "old scaler never sends a token", Check: finding.TrustPrincipalMismatch, Target: "scaledobject/aws",
		build: scaler("provider: aws-eks", lab.Web(lab.Subject("system:controller")))},
	{Name: "scaler with no authentication", Check: misconfigured, Target: "scaledobject/aws", build: scaler("")},

	{Name: "secrets volume", Target: "deploy/api", build: secretsVolume(byIRSA, "", bothAudiences, "3.1.0")},
	{Name: "secrets volume by Pod Identity", Target: "secretproviderclass/aws", build: secretsVolume(byPodIdentity, `usePodIdentity: "true"`, bothAudiences, "3.1.0")},
	{Name: "secrets volume passes over the association", Check: misconfigured, Target: "deploy/api", build: secretsVolume(byPodIdentity, "", bothAudiences, "3.1.0")},
	{Name: "secrets volume passes over the annotation", Check: misconfigured, Target: "deploy/api",
		build: secretsVolume(byIRSA, `usePodIdentity: "true"`, bothAudiences, "3.1.0")},
	{Name: "secrets volume gets no token", Check: misconfigured, Target: "deploy/api", build: secretsVolume(byIRSA, "", "[]", "3.1.0")},
	{Name: "secrets volume of a provider that mints", Target: "deploy/api", build: secretsVolume(byIRSA, "", "[]", "2.1.0")},

	{Name: "bucket by the driver's role", Target: "deploy/api", build: bucket(byIRSA, unbound, "")},
	{Name: "bucket by the pod's role", Target: "pv/bucket", build: bucket(unbound, byPodIdentity, "authenticationSource: pod")},
	{Name: "bucket passes over the pod's role", Check: misconfigured, Target: "deploy/api", build: bucket(unbound, byIRSA, "")},
	{Name: "bucket of a pod with no role", Check: misconfigured, Target: "deploy/api", build: bucket(byIRSA, unbound, "authenticationSource: pod")},

	{Name: "flux borrows a token", Target: "ocirepository/aws", build: fluxSource("v1.9.0", "serviceAccountName: reader", unbound, fluxGate)},
	{Name: "flux lacks its gate", Check: misconfigured, Target: "ocirepository/aws", build: fluxSource("v1.9.0", "serviceAccountName: reader", byIRSA)},
	{Name: "flux from before the gate", Target: "ocirepository/aws", build: fluxSource("v1.4.1", "serviceAccountName: reader", byIRSA)},
	{Name: "flux on the node's role", Check: misconfigured, Doubtful: true, Target: "ocirepository/aws", build: fluxSource("v1.9.0", "", unbound)},

	{Name: "crossplane with a chain", Target: "providerconfig/aws",
		build: providerConfig(byIRSA, "{credentials: {source: IRSA}, assumeRoleChain: [{roleARN: '"+nextRole+"', externalID: hunter2}]}")},
	{Name: "crossplane by Pod Identity", Target: "providerconfig/aws", build: providerConfig(byPodIdentity, "{credentials: {source: PodIdentity}}")},
	{Name: "crossplane wants a token file", Check: misconfigured, Target: "providerconfig/aws", build: providerConfig(byPodIdentity, "{credentials: {source: IRSA}}")},
	{Name: "crossplane sends its token to a second role", Check: finding.TrustPrincipalMismatch, Target: "providerconfig/aws",
		build: providerConfig(byIRSA, "{credentials: {source: WebIdentity, webIdentity: {roleARN: '"+nextRole+"'}}}")},

	{Name: "ACK account map", build: accountMap(lab.AccountID)},
	{Name: "ACK account map lacks the account", Check: misconfigured, build: accountMap(lab.OtherAccountID)},
	{Name: "ACK role selector", Target: "iamroleselector/aws", build: roleSelector("--enable-carm=false", "--feature-gates", "IAMRoleSelector=true")},
	{Name: "ACK role selector without its gate", Check: misconfigured, Target: "iamroleselector/aws", build: roleSelector()},

	{Name: "rollout", Target: "rollout/aws", build: workload("argoproj.io/v1alpha1", "Rollout", fmt.Sprintf(rollout, ""))},
	{Name: "rollout sets the role by hand", Check: finding.TokenNotMounted, Target: "rollout/aws",
		build: workload("argoproj.io/v1alpha1", "Rollout", fmt.Sprintf(rollout, "{name: AWS_ROLE_ARN, value: '"+lab.RoleARN("reader")+"'}"))},
	{Name: "spark job", Target: "sparkapplication/aws", build: workload("sparkoperator.k8s.io/v1beta2", "SparkApplication", "{driver: {serviceAccount: reader}}")},
	{Name: "database with a generated account", Target: "cluster/aws", build: database("payments:aws")},
	{Name: "database whose role trusts another name", Check: finding.TrustSubjectMismatch, Target: "cluster/aws", build: database("payments:aws-db")},
}
