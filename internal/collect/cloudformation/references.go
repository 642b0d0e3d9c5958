package cloudformation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
)

func (e *evaluator) ref(s *stack, name string) document.Value {
	if declared, isParameter := s.parameters[name]; isParameter {
		return e.once(reference{stack: s, section: "Parameters", name: name}, func() document.Value { return e.parameter(s, name, declared.Members()) })
	}
	switch name {
	case "AWS::NoValue":
		return document.Value{}
	case "AWS::AccountId":
		return document.Quoted(e.accountOf(s).ID())
	case "AWS::Partition":
		return document.Quoted(e.accountOf(s).Partition())
	case "AWS::Region":
		return document.Quoted(e.regionOf(s))
	case "AWS::URLSuffix":
		if e.accountOf(s).Partition() == "aws-cn" {
			return document.Quoted("amazonaws.com.cn")
		}
		return document.Quoted("amazonaws.com")
	case "AWS::StackName":
		if s.stackName == "" {
			return e.unknown("the stack's name is not known; give --var AWS::StackName=…")
		}
		return document.Quoted(s.stackName)
	}
	return e.attribute(s, name, "")
}

func (e *evaluator) regionOf(s *stack) string {
	region := cmp.Or(s.region, e.cluster.Region)
	if region == "" {
		region, _, _ = facts.ParseEKSIssuer(e.cluster.Issuer)
	}
	if region == "" || facts.HasPending(region) {
		return e.standins.Region()
	}
	return region
}

func (e *evaluator) accountOf(s *stack) facts.Account {
	if s.accountID == "" && e.account.Account != "" {
		return e.account.Account
	}
	return facts.NewAccount(facts.PartitionOf(e.regionOf(s)), cmp.Or(s.accountID, e.standins.AccountID()))
}

func (e *evaluator) parameter(s *stack, name string, declared document.Members) document.Value {
	kind := declared["Type"].Text()
	isStored := strings.HasPrefix(kind, "AWS::SSM::Parameter::Value")
	var passed document.Value
	if s.parent != nil {
		passed = s.call.property("Parameters").Members()[name]
	}
	if isTrue(declared["NoEcho"]) {
		return e.unknown("parameter " + name + " is NoEcho, so its value is not read")
	}
	text, isGiven := e.vars[name]
	switch passed = e.value(s.parent, passed); {
	case passed.Present() && !isStored:
		text = textOf(passed)
	case isGiven:
	case isStored:
		return e.unknown("parameter " + name + " comes from Parameter Store; give its value with --var " + name + "=…")
	case declared["Default"].Present():
		text = textOf(declared["Default"])
		e.notes.add(notes{defaults: []string{name}})
	default:
		return e.unknown("parameter " + name + " has no value; give --var " + name + "=…")
	}
	if !strings.Contains(kind, "List") || isUnknown(text) {
		return document.Quoted(text)
	}
	items := strings.Split(text, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return listValue(items)
}

// attribute is Fn::GetAtt or, for no attribute, Ref.
func (e *evaluator) attribute(s *stack, id, attribute string) document.Value {
	r := s.byID[id]
	if r == nil {
		return e.unknown("the template has no parameter or resource " + id)
	}
	return e.once(reference{s, "Resources", id, attribute}, func() document.Value {
		isRef, isARN := attribute == "", attribute == "Arn"
		switch {
		case r.kind == typeRole && isRef:
			return document.Quoted(e.nameOf(s, r, "RoleName"))
		case r.kind == typeRole && isARN:
			return e.iamARN(s, r, "role", "RoleName")
		case r.kind == typeManagedPolicy && (isRef || attribute == "PolicyArn"):
			return e.iamARN(s, r, "policy", "ManagedPolicyName")
		case (r.kind == typeProvider || r.kind == cdkProvider) && (isRef || isARN):
			return document.Quoted(e.accountOf(s).ProviderARN(facts.IssuerKey(e.text(s, r.property("Url")))))
		case r.isCluster():
			return e.clusterAttribute(s, r, attribute)
		case r.kind == cdkJSON && attribute == "Value":
			return e.parsed(e.value(s, r.property("Value")))
		case r.kind == typeStack && s.nested[id] != nil:
			return e.output(s.nested[id], strings.TrimPrefix(attribute, "Outputs."))
		case r.kind == typeStack:
			return e.unknown("the template of nested stack " + id + " is not in the input")
		}
		return e.nameOrARN(s, r, attribute)
	})
}

// nameOf returns a resource's name. One that is generated or unknown is still its own.
func (e *evaluator) nameOf(s *stack, r *resource, property string) string {
	why := e.notes.whyUnknown
	name := e.text(s, r.property(property))
	e.notes.whyUnknown = why
	switch {
	case name == "":
		return strings.TrimPrefix(s.stackName+"-"+r.id+"-", "-") + e.standins.Suffix(e.address(s, r))
	case isUnknown(name):
		prefix, _, _ := strings.Cut(dynamicReference().ReplaceAllLiteralString(name, facts.AfterApply), facts.AfterApply)
		return prefix + facts.AfterApply + e.address(s, r)
	}
	return name
}

func (e *evaluator) iamARN(s *stack, r *resource, kind, nameProperty string) document.Value {
	path := cmp.Or(e.text(s, r.property("Path")), "/")
	if isUnknown(path) {
		path = "/" + facts.AfterApply + "/"
	}
	return document.Quoted(e.accountOf(s).IAMARN(kind + path + e.nameOf(s, r, nameProperty)))
}

func (e *evaluator) clusterAttribute(s *stack, r *resource, attribute string) document.Value {
	name := e.nameOf(s, r, "Name")
	// A template says nothing of whether it has been deployed.
	exists := e.cluster.Issuer != "" && !e.cluster.IsNew() && (e.cluster.Name == "" || e.cluster.Name == name || e.isOpen(name))
	issuer := e.standins.Issuer(e.address(s, r), cmp.Or(s.region, e.standins.Region()))
	if exists {
		issuer, name = e.cluster.Issuer, cmp.Or(e.cluster.Name, name)
	}
	switch account := e.accountOf(s); attribute {
	case "":
		return document.Quoted(name)
	case "Arn":
		return document.Quoted("arn:" + account.Partition() + ":eks:" + e.regionOf(s) + ":" + account.ID() + ":cluster/" + name)
	case "OpenIdConnectIssuerUrl":
		return document.Quoted(issuer)
	case "OpenIdConnectIssuer":
		return document.Quoted(facts.IssuerKey(issuer))
	}
	return e.nameOrARN(s, r, attribute)
}

// nameOrARN knows a named bucket, which permission policies refer to more than to anything else.
func (e *evaluator) nameOrARN(s *stack, r *resource, attribute string) document.Value {
	if name := r.property("BucketName"); r.kind == "AWS::S3::Bucket" && name.Present() {
		switch attribute {
		case "":
			return e.value(s, name)
		case "Arn":
			return document.Quoted("arn:" + e.accountOf(s).Partition() + ":s3:::" + e.text(s, name))
		}
	}
	return e.unknown(strings.TrimSuffix(r.id+"."+attribute, ".") + " is not known until the stack is deployed")
}

func (e *evaluator) parsed(text document.Value) document.Value {
	raw := jsontext.Value(text.Text())
	if !raw.IsValid(jsontext.AllowDuplicateNames(true)) {
		return e.unknown("the value of a CfnJson is not JSON")
	}
	return document.Value{Raw: []byte(strings.TrimSpace(string(raw)))}
}

func (e *evaluator) output(s *stack, name string) document.Value {
	return e.once(reference{stack: s, section: "Outputs", name: name}, func() document.Value {
		if value := s.outputs[name].Members()["Value"]; value.Present() {
			return e.value(s, value)
		}
		return e.unknown("stack " + s.label + " has no output " + name)
	})
}

func (e *evaluator) importValue(s *stack, name string) document.Value {
	if isUnknown(name) {
		return e.unknown("the name of an imported value is not known")
	}
	name = e.standins.Reveal(name)
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	candidates := slices.DeleteFunc(slices.Clone(e.exports[name]), func(x export) bool {
		return differ(x.stack.accountID, s.accountID) || differ(x.stack.region, s.region)
	})
	if len(candidates) != 1 {
		return e.unknown("it imports " + name + "; give the one template that exports it")
	}
	e.notes.add(notes{imports: []*stack{candidates[0].stack}})
	return e.output(candidates[0].stack, candidates[0].output)
}
