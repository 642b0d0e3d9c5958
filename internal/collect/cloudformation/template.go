package cloudformation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// The types of resource that are read.
const (
	typeRole           = "AWS::IAM::Role"
	typePolicy         = "AWS::IAM::Policy"
	typeRolePolicy     = "AWS::IAM::RolePolicy"
	typeManagedPolicy  = "AWS::IAM::ManagedPolicy"
	typeProvider       = "AWS::IAM::OIDCProvider"
	typeCluster        = "AWS::EKS::Cluster"
	typeAssociation    = "AWS::EKS::PodIdentityAssociation"
	typeAddon          = "AWS::EKS::Addon"
	typeFargateProfile = "AWS::EKS::FargateProfile"
	typeStack          = "AWS::CloudFormation::Stack"

	cdkProvider       = "Custom::AWSCDKOpenIdConnectProvider"
	cdkJSON           = "Custom::AWSCDKCfnJson"
	cdkCluster        = "Custom::AWSCDK-EKS-Cluster"
	cdkFargateProfile = "Custom::AWSCDK-EKS-FargateProfile"
	cdkManifest       = "Custom::AWSCDK-EKS-KubernetesResource"
	cdkChart          = "Custom::AWSCDK-EKS-HelmChart"
)

// maxResources is ten times CloudFormation's own limit for a template.
const maxResources = 5000

// template is a file's sections, not yet evaluated.
type template struct {
	start, transform                          document.Value
	parameters, mappings, conditions, outputs document.Members
	resources                                 []*resource
	byID                                      map[string]*resource
}

// resource is an entry of Resources. One that is a loop or a macro has no kind.
type resource struct {
	id, kind, condition string
	whole               document.Value
	properties          document.Members
}

func newTemplate(doc document.Object) (*template, error) {
	t := &template{
		start: doc.Start, transform: doc.Members["Transform"], byID: map[string]*resource{},
		parameters: doc.Members["Parameters"].Members(), mappings: doc.Members["Mappings"].Members(),
		conditions: doc.Members["Conditions"].Members(), outputs: doc.Members["Outputs"].Members(),
	}
	var ids []string
	doc.Members["Resources"].Children(func(id string, whole document.Value) {
		if t.byID[id] == nil {
			ids = append(ids, id)
		}
		members := whole.Members()
		t.byID[id] = &resource{
			id: id, kind: members["Type"].Text(), condition: members["Condition"].Text(), whole: whole, properties: members["Properties"].Members(),
		}
	})
	if len(ids) > maxResources {
		return nil, doc.Members["Resources"].Fault(fmt.Sprintf("the template has more than the limit of %d resources", maxResources))
	}
	for _, id := range ids {
		t.resources = append(t.resources, t.byID[id])
	}
	return t, nil
}

// refuseSecrets keeps a NoEcho value out of the commands that a report suggests, which repeat each --var.
func (t *template) refuseSecrets(vars map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if declared := t.parameters[name]; isTrue(declared.Get("NoEcho")) {
			return hint.With(declared.Fault("parameter "+name+" is NoEcho, and irsactl takes no value for it"), "leave out --var "+name)
		}
	}
	return nil
}

func (r *resource) isCluster() bool { return r.kind == typeCluster || r.kind == cdkCluster }

// property finds one by its native name. CDK's custom resources keep theirs under Config, in the API's letter case.
func (r *resource) property(name string) document.Value {
	if r.kind == cdkCluster || r.kind == cdkFargateProfile {
		return r.properties["Config"].Members().GetIgnoringCase(name)
	}
	return r.properties.GetIgnoringCase(name)
}

// isComputed reports whether a function makes the properties, or some of them.
func (r *resource) isComputed() bool {
	for name := range r.properties {
		if strings.HasPrefix(name, "Fn::") {
			return true
		}
	}
	return false
}

func (r *resource) origin() facts.Origin { return r.originOf(r.whole) }

func (r *resource) originOf(v document.Value) facts.Origin {
	if v.Line == 0 {
		v = r.whole
	}
	return facts.Origin{File: r.whole.File, Line: v.Line, Address: r.id}
}
