package kinds

const tektonDefault = "Tekton's setting default-service-account"

var inBlock = []string{".serviceAccountName"}

func templateAt(path string) []Part { return []Part{{Templates: []string{path}}} }

// namedInSpec is one sort of pod, of which the resource gives only the ServiceAccount.
var namedInSpec = []Part{{ServiceAccounts: []string{"spec.serviceAccountName"}}}

func component(name, block string) Part {
	return Part{Name: name, Block: block, ServiceAccounts: inBlock}
}

func workflow(spec string) []Part {
	return []Part{
		{
			ServiceAccounts: []string{spec + ".templateDefaults.serviceAccountName", spec + ".serviceAccountName"},
			LeftTo:          "a workflow template, a patch or the controller's defaults",
		},
		{Name: "template", Block: spec + ".templates[]", NameField: ".name", ServiceAccounts: inBlock, Override: true},
		{Name: "executor", Block: spec + ".executor", ServiceAccounts: inBlock, Override: true},
		{Name: "artifactGC", Block: spec + ".artifactGC", ServiceAccounts: inBlock, Override: true},
	}
}

// spark gives executors the driver's ServiceAccount unless they have their own, as Spark does.
func spark(spec string) []Part {
	fields := func(part string) []string {
		return []string{spec + "." + part + ".serviceAccount", spec + ".sparkConf:spark.kubernetes.authenticate." + part + ".serviceAccountName"}
	}
	return []Part{
		{Name: "driver", Templates: []string{spec + ".driver.template"}, ServiceAccounts: fields("driver")},
		{Name: "executor", Templates: []string{spec + ".executor.template"}, ServiceAccounts: append(fields("executor"), fields("driver")...)},
	}
}

func flink(name string) Part {
	return Part{
		Name:            name,
		Templates:       []string{"spec.podTemplate", "spec." + name + ".podTemplate"},
		ServiceAccounts: []string{"spec.serviceAccount"},
	}
}

// ray has an autoscaling head run as a ServiceAccount named after the RayCluster,
// whose name a RayJob or RayService does not fix.
func ray(spec string, generated *Generated) []Part {
	template := []string{".template"}
	return []Part{
		{
			Name: "head", Block: spec + ".headGroupSpec", Templates: template,
			When: spec + ".enableInTreeAutoscaling", Generated: generated, LeftTo: "the name of a RayCluster that the operator creates",
		},
		{Name: "worker", Block: spec + ".workerGroupSpecs[]", NameField: ".groupName", Templates: template},
	}
}

func strimzi(spec, suffix string) []Part {
	return []Part{{Generated: &Generated{Suffix: suffix, Annotations: spec + ".template.serviceAccount.metadata.annotations"}}}
}
