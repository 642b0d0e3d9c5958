package tfeval

import (
	"cmp"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

// The types whose computed attributes are modelled.
const (
	typeRole     = "aws_iam_role"
	typePolicy   = "aws_iam_policy"
	typeProvider = "aws_iam_openid_connect_provider"
	typeCluster  = "aws_eks_cluster"
	typeDocument = "aws_iam_policy_document"
)

// computed returns what a provider will choose for an attribute that the configuration does not set, or an unknown.
func (r *run) computed(res *resource, name string) cty.Value {
	if res.IsData {
		return r.readAtApply(res, name)
	}
	switch res.kind() + "." + name {
	case "aws_iam_role.name", "aws_iam_policy.name", "aws_iam_role_policy.name":
		return r.generatedName(res)
	case "aws_iam_role.id", "aws_eks_cluster.id":
		return r.attribute(res, "name")
	case "aws_iam_role.arn":
		return r.iamARN(res, "role")
	case "aws_iam_policy.arn", "aws_iam_policy.id":
		return r.iamARN(res, "policy")
	case typeProvider + ".arn", typeProvider + ".id":
		return r.providerARN(res)
	case "aws_eks_cluster.arn":
		account := r.account(res)
		return join("arn:"+account.Partition()+":eks:"+r.region(res)+":"+account.ID()+":cluster/", r.attribute(res, "name"))
	case "aws_eks_cluster.identity":
		issuer := cty.StringVal(r.standIn(r.standIns.Issuer(res.Address(), r.region(res))))
		return onlyBlock("oidc", onlyBlock("issuer", issuer))
	case "terraform_data.output":
		return r.attribute(res, "input")
	case "kubernetes_namespace.id":
		if blocks, _ := Items(r.attribute(res, "metadata")); len(blocks) == 1 {
			return Member(blocks[0], "name")
		}
	}
	return cty.DynamicVal
}

func onlyBlock(name string, value cty.Value) cty.Value {
	return cty.TupleVal([]cty.Value{cty.ObjectVal(map[string]cty.Value{name: value})})
}

// join puts text before values, with facts.AfterApply for each that is unknown and a mask for each that is sensitive.
func join(text string, values ...cty.Value) cty.Value {
	for _, value := range values {
		text += ShownText(value)
	}
	return cty.StringVal(text)
}

// asApplied corrects the attributes that are not, after apply, what the plan or the source says.
func (r *run) asApplied(res *resource, name string, value cty.Value) cty.Value {
	text, known := Text(value)
	switch {
	case res.Type == typeProvider && name == "url" && (res.IsCreated || IsUnknown(res.Unknown)):
		if facts.HasAfterApply(text) {
			return cty.StringVal(OwnName(facts.AfterApply, res.Instance))
		}
		// IAM keeps the URL without its scheme, and so does the state.
		return cty.StringVal(facts.IssuerKey(text)).WithSameMarks(value)
	case res.IsData || name != "name":
	case (res.Type == typeRole || res.Type == typePolicy) && facts.HasAfterApply(text):
		return cty.StringVal(OwnName(facts.AfterApply, res.Instance))
	case known && !res.planned(name).IsKnown():
		r.remember(res, text)
	}
	return value
}

// OwnName makes a name that is unknown or masked a resource's own, so that what refers to it still finds it.
func OwnName(unresolved string, of *Instance) string {
	return unresolved + strings.ReplaceAll(of.Address(), "/", ".")
}

// HasOwnName reports whether text ends in the OwnName of a resource of some type.
func HasOwnName(text, kind string) bool {
	_, address, found := strings.Cut(strings.ReplaceAll(text, secret.Mask, facts.AfterApply), facts.AfterApply)
	return found && (strings.HasPrefix(address, kind+".") || strings.Contains(address, "."+kind+"."))
}

func (r *run) generatedName(res *resource) cty.Value {
	prefix := res.planned("name_prefix")
	switch {
	case prefix.IsKnown():
	case res.block != nil:
		prefix = r.configured(res, "name_prefix")
	case !r.Guesser.Sets(res.Instance, "name_prefix"):
		prefix = null
	}
	if text, _ := Text(prefix); text == "" {
		prefix = cty.StringVal("terraform-")
	}
	return join("", prefix, cty.StringVal(r.standIn(r.standIns.Suffix(res.Address()))))
}

func (r *run) iamARN(res *resource, kind string) cty.Value {
	path := cty.StringVal("/")
	if res.parse(); res.values["path"].Text() != "" || IsUnknown(res.unknown["path"]) {
		path = r.attribute(res, "path")
	}
	if !path.IsKnown() {
		path = cty.StringVal("/" + facts.AfterApply + "/")
	}
	name := r.attribute(res, "name")
	if name.IsMarked() && res.Type == typePolicy {
		name = cty.StringVal(OwnName(secret.Mask, res.Instance))
	}
	return join(r.account(res).IAMARN(kind), path, name)
}

func (r *run) providerARN(res *resource) cty.Value {
	return join(r.account(res).ProviderARN(""), r.attribute(res, "url"))
}

func (r *run) account(res *resource) facts.Account {
	account := r.Home(res.Instance).Account
	if account.ID() == facts.PendingAccountID {
		return facts.NewAccount(account.Partition(), r.standIn(r.standIns.AccountID()))
	}
	return account
}

func (r *run) region(res *resource) string {
	res.parse()
	home := r.Home(res.Instance)
	if region := cmp.Or(res.values["region"].Text(), home.Region); region != "" {
		return region
	}
	region, _ := Text(r.regions.once(r, home.Provider, func() term {
		if root := r.module(""); root.source != nil && root.source.Providers[home.Provider] != nil {
			// Its being unknown is no reason for anything else to be.
			defer func(why string) { r.trace.why = why }(r.trace.why)
			region := r.unknownUnless(root.source.Providers[home.Provider].Body.Attributes["region"], root)
			if text, ok := Text(region); ok && !facts.HasAfterApply(text) && !region.IsMarked() {
				return plain{region}
			}
		}
		return plain{cty.StringVal(r.standIn(r.standIns.Region()))}
	}).whole(r))
	return region
}
