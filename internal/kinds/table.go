package kinds

import "github.com/irsactl/irsactl/internal/facts"

// The groups whose objects refer to one another by kind alone.
const (
	ESOGroup        = "external-secrets.io"
	GeneratorsGroup = "generators.external-secrets.io"
	KEDAGroup       = "keda.sh"
	RBACGroup       = "rbac.authorization.k8s.io"
)

const (
	storageGroup    = "storage.k8s.io"
	networkingGroup = "networking.k8s.io"
	admissionGroup  = "admissionregistration.k8s.io"
	fluxSourceGroup = "source.toolkit.fluxcd.io"
)

var v1, v1alpha1, v1beta1 = []string{"v1"}, []string{"v1alpha1"}, []string{"v1beta1"}

// All has one row for each kind. Of rows that share a spelling, the first is meant.
var All = []Kind{
	{Name: facts.PodKind, Plural: "pods", ShortNames: []string{"po"}, Versions: v1, Category: BuiltInWorkload},
	{
		Group: "apps", Name: facts.Deployment, Plural: "deployments", ShortNames: []string{"deploy"}, Versions: v1,
		Category: BuiltInWorkload, Restart: RolloutRestart,
	},
	{
		Group: "apps", Name: facts.StatefulSet, Plural: "statefulsets", ShortNames: []string{"sts"}, Versions: v1,
		Category: BuiltInWorkload, Restart: RolloutRestart,
	},
	{
		Group: "apps", Name: facts.DaemonSet, Plural: "daemonsets", ShortNames: []string{"ds"}, Versions: v1,
		Category: BuiltInWorkload, Restart: RolloutRestart,
	},
	{
		Group: "apps", Name: facts.ReplicaSet, Plural: "replicasets", ShortNames: []string{"rs"}, Versions: v1,
		Category: BuiltInWorkload,
	},
	{
		Name: facts.ReplicationController, Plural: "replicationcontrollers", ShortNames: []string{"rc"}, Versions: v1,
		Category: BuiltInWorkload,
	},
	{Group: "batch", Name: facts.Job, Plural: "jobs", Versions: v1, Category: BuiltInWorkload},
	{Group: "batch", Name: facts.CronJob, Plural: "cronjobs", ShortNames: []string{"cj"}, Versions: v1, Category: BuiltInWorkload},

	{Name: facts.ServiceAccountKind, Plural: "serviceaccounts", ShortNames: []string{"sa"}, Versions: v1},
	{Name: facts.SecretKind, Plural: "secrets", Versions: v1},
	{Name: facts.ConfigMapKind, Plural: "configmaps", ShortNames: []string{"cm"}, Versions: v1},
	{Name: "Namespace", Plural: "namespaces", ShortNames: []string{"ns"}, Versions: v1, ClusterScoped: true},
	{Name: "Node", Plural: "nodes", ShortNames: []string{"no"}, Versions: v1, ClusterScoped: true},
	{
		Group: admissionGroup, Name: "MutatingWebhookConfiguration", Plural: "mutatingwebhookconfigurations", Versions: v1,
		ClusterScoped: true,
	},
	{Group: RBACGroup, Name: "Role", Plural: "roles", Versions: v1},
	{Group: RBACGroup, Name: "ClusterRole", Plural: "clusterroles", Versions: v1, ClusterScoped: true},
	{Group: RBACGroup, Name: "RoleBinding", Plural: "rolebindings", Versions: v1},
	{Group: RBACGroup, Name: "ClusterRoleBinding", Plural: "clusterrolebindings", Versions: v1, ClusterScoped: true},
	{Group: networkingGroup, Name: NetworkPolicy, Plural: "networkpolicies", ShortNames: []string{"netpol"}, Versions: v1},
	{Group: storageGroup, Name: "CSIDriver", Plural: "csidrivers", Versions: v1, ClusterScoped: true},
	{Name: "PersistentVolumeClaim", Plural: "persistentvolumeclaims", ShortNames: []string{"pvc"}, Versions: v1},
	{
		Name: "PersistentVolume", Plural: "persistentvolumes", ShortNames: []string{"pv"}, Versions: v1,
		ClusterScoped: true, Category: Resource, Controller: facts.MountpointS3,
	},

	{
		Group: ESOGroup, Name: "SecretStore", Plural: "secretstores", ShortNames: []string{"ss"}, Versions: []string{"v1", "v1beta1"},
		Category: Resource, Controller: facts.ExternalSecrets,
	},
	{
		Group: ESOGroup, Name: "ClusterSecretStore", Plural: "clustersecretstores", ShortNames: []string{"css"},
		Versions: []string{"v1", "v1beta1"}, ClusterScoped: true, Category: Resource, Controller: facts.ExternalSecrets,
	},
	{
		Group: ESOGroup, Name: "ExternalSecret", Plural: "externalsecrets", ShortNames: []string{"es"},
		Versions: []string{"v1", "v1beta1"}, Category: Resource, Controller: facts.ExternalSecrets,
	},
	{
		Group: ESOGroup, Name: "PushSecret", Plural: "pushsecrets", ShortNames: []string{"ps"}, Versions: v1alpha1,
		Category: Resource, Controller: facts.ExternalSecrets,
	},
	{
		Group: GeneratorsGroup, Name: "ECRAuthorizationToken", Plural: "ecrauthorizationtokens", Versions: v1alpha1,
		Category: Resource, Controller: facts.ExternalSecrets,
	},
	{
		Group: GeneratorsGroup, Name: "STSSessionToken", Plural: "stssessiontokens", Versions: v1alpha1,
		Category: Resource, Controller: facts.ExternalSecrets,
	},
	{
		Group: GeneratorsGroup, Name: "ClusterGenerator", Plural: "clustergenerators", Versions: v1alpha1,
		ClusterScoped: true, Category: Resource, Controller: facts.ExternalSecrets,
	},
	{
		Group: "cert-manager.io", Name: "Issuer", Plural: "issuers", ShortNames: []string{"iss"}, Versions: v1,
		Category: Resource, Controller: facts.CertManager,
	},
	{
		Group: "cert-manager.io", Name: "ClusterIssuer", Plural: "clusterissuers", ShortNames: []string{"ciss"}, Versions: v1,
		ClusterScoped: true, Category: Resource, Controller: facts.CertManager,
	},
	{
		Group: KEDAGroup, Name: "TriggerAuthentication", Plural: "triggerauthentications", ShortNames: []string{"ta", "triggerauth"},
		Versions: v1alpha1, Category: Resource, Controller: facts.KEDA,
	},
	{
		Group: KEDAGroup, Name: "ClusterTriggerAuthentication", Plural: "clustertriggerauthentications",
		ShortNames: []string{"cta", "clustertriggerauth"},
		Versions:   v1alpha1, ClusterScoped: true, Category: Resource, Controller: facts.KEDA,
	},
	{
		Group: KEDAGroup, Name: "ScaledObject", Plural: "scaledobjects", ShortNames: []string{"so"}, Versions: v1alpha1,
		Category: Resource, Controller: facts.KEDA,
	},
	{
		Group: KEDAGroup, Name: "ScaledJob", Plural: "scaledjobs", ShortNames: []string{"sj"}, Versions: v1alpha1,
		Category: CustomWorkload, Controller: facts.KEDA, Parts: templateAt("spec.jobTargetRef.template"),
	},
	{
		Group: "secrets-store.csi.x-k8s.io", Name: "SecretProviderClass", Plural: "secretproviderclasses",
		Versions: []string{"v1", "v1alpha1"}, Category: Resource, Controller: facts.SecretsStoreCSI,
	},
	{
		Group: fluxSourceGroup, Name: "OCIRepository", Plural: "ocirepositories", ShortNames: []string{"ocirepo"},
		Versions: []string{"v1", "v1beta2"}, Category: Resource, Controller: facts.FluxSource,
	},
	{
		Group: fluxSourceGroup, Name: "Bucket", Plural: "buckets", Versions: []string{"v1", "v1beta2"},
		Category: Resource, Controller: facts.FluxSource,
	},
	{
		Group: fluxSourceGroup, Name: "GitRepository", Plural: "gitrepositories", ShortNames: []string{"gitrepo"},
		Versions: []string{"v1", "v1beta2"}, Category: Resource, Controller: facts.FluxSource,
	},
	{
		Group: fluxSourceGroup, Name: "HelmRepository", Plural: "helmrepositories", ShortNames: []string{"helmrepo"},
		Versions: []string{"v1", "v1beta2"}, Category: Resource, Controller: facts.FluxSource,
	},
	{
		Group: "image.toolkit.fluxcd.io", Name: "ImageRepository", Plural: "imagerepositories", Versions: []string{"v1", "v1beta2"},
		Category: Resource, Controller: facts.FluxImage,
	},
	{
		Group: "kustomize.toolkit.fluxcd.io", Name: "Kustomization", Plural: "kustomizations", ShortNames: []string{"ks"},
		Versions: []string{"v1", "v1beta2"}, Category: Resource, Controller: facts.FluxKustomize,
	},
	{
		Group: "aws.upbound.io", Name: "ProviderConfig", Plural: "providerconfigs", Versions: v1beta1,
		ClusterScoped: true, Category: Resource, Controller: facts.Crossplane,
	},
	{
		Group: "aws.m.upbound.io", Name: "ProviderConfig", Plural: "providerconfigs", Versions: v1beta1,
		Category: Resource, Controller: facts.Crossplane,
	},
	{
		Group: "aws.m.upbound.io", Name: "ClusterProviderConfig", Plural: "clusterproviderconfigs", Versions: v1beta1,
		ClusterScoped: true, Category: Resource, Controller: facts.Crossplane,
	},
	{
		Group: "services.k8s.aws", Name: "IAMRoleSelector", Plural: "iamroleselectors", Versions: v1alpha1,
		ClusterScoped: true, Category: Resource, Controller: facts.ACK,
	},

	{
		Group: "argoproj.io", Name: "Rollout", Plural: "rollouts", ShortNames: []string{"ro"}, Versions: v1alpha1,
		Category: CustomWorkload,
		Parts:    templateAt("spec.template"), TemplateRef: "spec.workloadRef", Restart: ArgoRestart,
	},
	{
		Group: "argoproj.io", Name: "Workflow", Plural: "workflows", ShortNames: []string{"wf"}, Versions: v1alpha1,
		Category: CustomWorkload, Parts: workflow("spec"), FinishedAt: "status.finishedAt",
	},
	{
		Group: "argoproj.io", Name: "WorkflowTemplate", Plural: "workflowtemplates", ShortNames: []string{"wftmpl"}, Versions: v1alpha1,
		Category: CustomWorkload, Parts: workflow("spec"),
	},
	{
		Group: "argoproj.io", Name: "ClusterWorkflowTemplate", Plural: "clusterworkflowtemplates", ShortNames: []string{"clusterwftmpl", "cwft"},
		Versions: v1alpha1, ClusterScoped: true, Category: CustomWorkload, Parts: workflow("spec"),
	},
	{
		Group: "argoproj.io", Name: "CronWorkflow", Plural: "cronworkflows", ShortNames: []string{"cwf", "cronwf"}, Versions: v1alpha1,
		Category: CustomWorkload, Parts: workflow("spec.workflowSpec"),
	},
	{
		Group: "apps.kruise.io", Name: "CloneSet", Plural: "clonesets", ShortNames: []string{"clone"},
		Versions: []string{"v1alpha1", "v1beta1"}, Category: CustomWorkload, Parts: templateAt("spec.template"),
	},
	{
		Group: "apps.kruise.io", Name: facts.StatefulSet, Plural: "statefulsets", ShortNames: []string{"sts", "asts"},
		Versions: []string{"v1beta1", "v1alpha1"}, Category: CustomWorkload, Parts: templateAt("spec.template"),
	},
	{
		Group: "sparkoperator.k8s.io", Name: "SparkApplication", Plural: "sparkapplications", ShortNames: []string{"sparkapp"},
		Versions: []string{"v1beta2"}, Category: CustomWorkload, Parts: spark("spec"), FinishedAt: "status.terminationTime",
	},
	{
		Group: "sparkoperator.k8s.io", Name: "ScheduledSparkApplication", Plural: "scheduledsparkapplications",
		ShortNames: []string{"scheduledsparkapp"},
		Versions:   []string{"v1beta2"}, Category: CustomWorkload, Parts: spark("spec.template"),
	},
	{
		Group: "flink.apache.org", Name: "FlinkDeployment", Plural: "flinkdeployments", ShortNames: []string{"flinkdep"},
		Versions: v1beta1, Category: CustomWorkload, Parts: []Part{flink("jobManager"), flink("taskManager")},
	},
	{
		Group: "serving.knative.dev", Name: "Service", Plural: "services", ShortNames: []string{"kservice", "ksvc"}, Versions: v1,
		Category: CustomWorkload, Parts: templateAt("spec.template"),
	},
	{
		Group: "ray.io", Name: "RayCluster", Plural: "rayclusters", Versions: v1,
		Category: CustomWorkload, Parts: ray("spec", &Generated{}),
	},
	{
		Group: "ray.io", Name: "RayJob", Plural: "rayjobs", Versions: v1,
		Category: CustomWorkload, Parts: ray("spec.rayClusterSpec", nil), FinishedAt: "status.endTime",
	},
	{
		Group: "ray.io", Name: "RayService", Plural: "rayservices", Versions: v1,
		Category: CustomWorkload, Parts: ray("spec.rayClusterConfig", nil),
	},
	{
		Group: "serving.kserve.io", Name: "InferenceService", Plural: "inferenceservices", ShortNames: []string{"isvc"},
		Versions: v1beta1, Category: CustomWorkload,
		Parts: []Part{
			component("predictor", "spec.predictor"), component("worker", "spec.predictor.workerSpec"),
			component("transformer", "spec.transformer"), component("explainer", "spec.explainer"),
		},
	},
	{
		Group: "tekton.dev", Name: "TaskRun", Plural: "taskruns", ShortNames: []string{"tr", "trs"}, Versions: v1,
		Category:   CustomWorkload,
		FinishedAt: "status.completionTime",
		Parts:      []Part{{ServiceAccounts: []string{"spec.serviceAccountName"}, LeftTo: tektonDefault}},
	},
	{
		Group: "tekton.dev", Name: "PipelineRun", Plural: "pipelineruns", ShortNames: []string{"pr", "prs"}, Versions: v1,
		Category:   CustomWorkload,
		FinishedAt: "status.completionTime",
		Parts: []Part{
			{ServiceAccounts: []string{"spec.taskRunTemplate.serviceAccountName"}, LeftTo: tektonDefault},
			{Name: "task", Block: "spec.taskRunSpecs[]", NameField: ".pipelineTaskName", ServiceAccounts: inBlock, Override: true},
		},
	},
	{
		Group: "postgresql.cnpg.io", Name: "Cluster", Plural: "clusters", Versions: v1,
		Category: CustomWorkload,
		Parts: []Part{{
			ServiceAccounts: []string{"spec.serviceAccountName"},
			Generated:       &Generated{Annotations: "spec.serviceAccountTemplate.metadata.annotations"},
		}},
	},
	{
		Group: "kafka.strimzi.io", Name: "Kafka", Plural: "kafkas", ShortNames: []string{"k"}, Versions: []string{"v1", "v1beta2"},
		Category: CustomWorkload, Parts: strimzi("spec.kafka", "-kafka"),
	},
	{
		Group: "kafka.strimzi.io", Name: "KafkaConnect", Plural: "kafkaconnects", ShortNames: []string{"kc"},
		Versions: []string{"v1", "v1beta2"}, Category: CustomWorkload, Parts: strimzi("spec", "-connect"),
	},
	{
		Group: "kafka.strimzi.io", Name: "KafkaMirrorMaker2", Plural: "kafkamirrormaker2s", ShortNames: []string{"kmm2"},
		Versions: []string{"v1", "v1beta2"}, Category: CustomWorkload, Parts: strimzi("spec", "-mirrormaker2"),
	},
	{
		Group: "monitoring.coreos.com", Name: "Prometheus", Plural: "prometheuses", ShortNames: []string{"prom"}, Versions: v1,
		Category: CustomWorkload, Parts: namedInSpec,
	},
	{
		Group: "monitoring.coreos.com", Name: "Alertmanager", Plural: "alertmanagers", ShortNames: []string{"am"}, Versions: v1,
		Category: CustomWorkload, Parts: namedInSpec,
	},
	{
		Group: "monitoring.coreos.com", Name: "ThanosRuler", Plural: "thanosrulers", ShortNames: []string{"ruler"}, Versions: v1,
		Category: CustomWorkload, Parts: namedInSpec,
	},
	{
		Group: "monitoring.coreos.com", Name: "PrometheusAgent", Plural: "prometheusagents", ShortNames: []string{"promagent"},
		Versions: v1alpha1, Category: CustomWorkload, Parts: namedInSpec,
	},
	{
		Group: "opentelemetry.io", Name: "OpenTelemetryCollector", Plural: "opentelemetrycollectors", ShortNames: []string{"otelcol", "otelcols"},
		Versions: []string{"v1beta1", "v1alpha1"}, Category: CustomWorkload,
		Parts: []Part{{
			ServiceAccounts: []string{"spec.serviceAccount"},
			Generated:       &Generated{Suffix: "-collector", Annotations: "metadata.annotations"},
		}},
	},
	{
		Group: "actions.github.com", Name: "AutoscalingRunnerSet", Plural: "autoscalingrunnersets", Versions: v1alpha1,
		Category: CustomWorkload, Parts: templateAt("spec.template"),
	},
	{
		Group: "actions.summerwind.dev", Name: "RunnerDeployment", Plural: "runnerdeployments", ShortNames: []string{"rdeploy"},
		Versions: v1alpha1, Category: CustomWorkload, Parts: templateAt("spec.template"),
	},
	{
		Group: "actions.summerwind.dev", Name: "RunnerSet", Plural: "runnersets", Versions: v1alpha1,
		Category: CustomWorkload, Parts: templateAt("spec.template"),
	},
}
