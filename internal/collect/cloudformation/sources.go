package cloudformation

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
)

// survey is what a stack, with those nested in it, says before the cluster and the account are chosen.
type survey struct {
	stacks []*stack
	// bears is whether it has anything of EKS or OIDC.
	bears bool
	// created are the clusters that it makes, and used those that it only names.
	created, used []merge.ClusterMention
	accounts      []merge.AccountMention
	// deploysTo is whether CDK applies manifests or charts to a cluster.
	deploysTo bool
	imports   []*stack
	unit      string
}

func (d *deployment) sources() []merge.Source {
	e := d.newEvaluation(surroundings{})
	var surveys []*survey
	byRoot := map[*stack]*survey{}
	for _, s := range d.stacks {
		if s.parent == nil {
			byRoot[s] = &survey{}
			surveys = append(surveys, byRoot[s])
		}
		byRoot[s.root()].take(&stackReader{evaluation: e, stack: s})
	}
	nameUnits(surveys, byRoot)
	var sources []merge.Source
	for _, found := range surveys {
		// A stack may give policies to the roles of another.
		if !found.bears && !slices.ContainsFunc(found.imports, func(s *stack) bool { return byRoot[s.root()].bears }) {
			sources = append(sources, counted())
			continue
		}
		sources = append(sources, merge.Source{
			Stack: found.unit, Clusters: slices.Concat(found.created, found.used), Accounts: found.accounts,
			Deferred: func(account merge.DefaultAccount, cluster facts.Cluster) []merge.Facts {
				return d.factsOf(found.stacks, surroundings{account, cluster})
			},
		})
	}
	return sources
}

// nameUnits puts each stack with the one that makes its cluster, where it imports from that or shares its cdk.out.
func nameUnits(surveys []*survey, byRoot map[*stack]*survey) {
	type target struct{ assembly, account, region, cluster string }
	targetOf := func(found *survey, clusters []merge.ClusterMention) target {
		root := found.stacks[0]
		return target{cmp.Or(root.assembly, root.start.File), root.accountID, root.region, clusters[0].Cluster.Name}
	}
	units := map[target]string{}
	for _, found := range surveys {
		if len(found.created) > 0 {
			found.unit = found.stacks[0].start.File
			units[targetOf(found, found.created)] = found.unit
		}
	}
	for _, found := range surveys {
		var makers []string
		for _, s := range found.imports {
			if maker := byRoot[s.root()]; len(maker.created) > 0 {
				makers = union(makers, []string{maker.unit})
			}
		}
		switch {
		case found.unit != "":
		case len(makers) == 1:
			found.unit = makers[0]
		case found.deploysTo && len(found.used) > 0:
			key := targetOf(found, found.used)
			units[key] = cmp.Or(units[key], found.stacks[0].start.File)
			found.unit = units[key]
		}
	}
}

var providerARN = input.Pattern(`arn:aws[a-z-]*:iam::\d{12}:oidc-provider/`)

func (found *survey) take(t *stackReader) {
	found.stacks = append(found.stacks, t.stack)
	if t.accountID != "" {
		found.noteAccount(facts.NewAccount(facts.PartitionOf(t.region), t.accountID))
	}
	for _, r := range t.resources {
		if t.existence(r).outcome == no {
			continue
		}
		switch r.kind {
		case typeRole:
			trust := t.property(r, "AssumeRolePolicyDocument")
			found.bears = found.bears || isForPods(r, trust)
			for _, arn := range providerARN().FindAll(trust.Raw, -1) {
				found.noteAccount(facts.AccountOf(string(arn)))
			}
		case typePolicy, typeManagedPolicy, typeRolePolicy:
			t.rolesOf(r)
		case typeCluster, cdkCluster:
			found.bears, found.created = true, append(found.created, t.cluster(r))
		case typeProvider, cdkProvider:
			found.bears = found.bears || !isOtherIssuer(t.property(r, "Url").Raw)
		case typeAssociation, typeAddon, typeFargateProfile, cdkFargateProfile, cdkManifest, cdkChart:
			found.bears, found.deploysTo = true, found.deploysTo || r.kind == cdkManifest || r.kind == cdkChart
			if name, isDefault := t.clusterName(r); name != "" && !isDefault {
				found.used = append(found.used, merge.ClusterMention{Cluster: facts.Cluster{Name: name, Region: t.region}, Layer: merge.Proposed})
			}
		default:
			found.bears = found.bears || t.whyOpaque(r) != ""
		}
	}
	found.imports = union(found.imports, t.notes.imports)
}

// noteAccount takes the account of a stack, which is also that of any provider which its roles trust.
func (found *survey) noteAccount(account facts.Account) {
	found.accounts = union(found.accounts, []merge.AccountMention{{Account: account, Evidence: merge.NamedByPlan}})
}

func isOtherIssuer(text []byte) bool {
	return !bytes.Contains(text, []byte("oidc.eks.")) && !bytes.Contains(text, []byte(facts.SubjectPrefix)) &&
		slices.ContainsFunc(facts.OtherIssuers, func(issuer string) bool { return bytes.Contains(text, []byte(issuer)) })
}

// whyOpaque says why a resource that may bear on an identity is not read, or is "".
func (t *stackReader) whyOpaque(r *resource) string {
	raw := r.whole.Raw
	isCustom := !strings.HasPrefix(r.kind, "AWS::") || r.kind == "AWS::CloudFormation::CustomResource"
	switch {
	case strings.HasPrefix(r.id, "Fn::") && (mention.Binding(raw) || bytes.Contains(raw, []byte("AWS::EKS::"))):
		return "irsactl does not expand loops and macros; " + giveProcessed
	case r.kind == typeStack && t.nested[r.id] == nil && (mention.Binding(raw) || mayPassIdentity().Match(r.property("Parameters").Raw)):
		return "its template is not in the input; add it with -f"
	case r.kind == "AWS::CloudFormation::StackSet" && mention.Binding(raw):
		return "irsactl does not read a stack set's template; give it as a file"
	case r.kind != "" && r.kind != cdkJSON && isCustom && (mention.Binding(raw) || bytes.Contains(raw, []byte("serviceAccountName"))):
		return "irsactl does not read this type of resource; give the objects that result from it"
	}
	return ""
}

var mayPassIdentity = input.Pattern(`(?i)oidc|openid|serviceaccount`)
