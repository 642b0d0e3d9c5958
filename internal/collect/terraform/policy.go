package terraform

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
)

// stringList is written as a bare value when it has one, as the AWS provider does.
type stringList []string

func (l stringList) MarshalJSON() ([]byte, error) {
	if len(l) == 1 {
		return json.Marshal(l[0])
	}
	return json.Marshal([]string(l))
}

type documentStatement struct {
	Sid          string `json:",omitempty"`
	Effect       string
	Action       stringList                       `json:",omitzero"`
	NotAction    stringList                       `json:",omitzero"`
	Resource     stringList                       `json:",omitzero"`
	NotResource  stringList                       `json:",omitzero"`
	Principal    map[string]stringList            `json:",omitempty"`
	NotPrincipal map[string]stringList            `json:",omitempty"`
	Condition    map[string]map[string]stringList `json:",omitempty"`
}

// policyDocument renders an aws_iam_policy_document that is only read at apply,
// with AfterApply for what stays unknown. It returns "" if a whole part does.
func (t *plan) policyDocument(r *resource, depth int) string {
	if known := r.values.Get("json"); known.Present() {
		text, _ := document.UnwrapPolicy(known)
		return text
	}
	sources, sourcesKnown := t.includedStatements(r, "source_policy_documents", depth)
	overrides, overridesKnown := t.includedStatements(r, "override_policy_documents", depth)
	own, ownKnown := t.ownStatements(r)
	if !sourcesKnown || !overridesKnown || !ownKnown || r.text("source_json")+r.text("override_json") != "" {
		return ""
	}
	var statements []jsontext.Value
	at := map[string]int{}
	for _, statement := range slices.Concat(sources, own, overrides) {
		sid := statement.Get("Sid").Text()
		if i, replaces := at[sid]; replaces && sid != "" {
			statements[i] = statement.Raw
		} else {
			at[sid] = len(statements)
			statements = append(statements, statement.Raw)
		}
	}
	text, err := json.Marshal(struct {
		Version   string
		Statement []jsontext.Value
	}{cmp.Or(r.values.Get("version").Text(), "2012-10-17"), statements})
	if err != nil {
		return ""
	}
	return string(text)
}

func (t *plan) includedStatements(r *resource, attribute string, depth int) ([]document.Value, bool) {
	documents := texts(r.values.Get(attribute), r.unknown.Get(attribute))
	var statements []document.Value
	for _, text := range documents {
		if text == facts.AfterApply {
			included := t.referenced(r, tfPolicyDocument, t.expression(r, attribute))
			if included == nil || depth > 8 || len(documents) > 1 {
				return nil, false
			}
			text = t.policyDocument(included, depth+1)
		}
		if !jsontext.Value(text).IsValid() {
			return nil, false
		}
		switch listed := (document.Value{Raw: []byte(strings.TrimSpace(text))}).Members()["Statement"]; {
		case listed.Is('{'):
			statements = append(statements, listed)
		default:
			statements = append(statements, listed.Items()...)
		}
	}
	return statements, true
}

// block is a nested block with its marks of what is unknown.
type block struct{ values, unknown document.Value }

func (b block) list(name string) stringList {
	list := texts(b.values.Get(name), b.unknown.Get(name))
	for i := range list {
		// The provider's way to write a policy variable without Terraform expanding it.
		list[i] = strings.ReplaceAll(list[i], "&{", "${")
	}
	return list
}

func (b block) text(name string) string {
	if b.unknown.Get(name).Is('t') {
		return facts.AfterApply
	}
	return b.values.Get(name).Text()
}

// blocks returns false if even their number is unknown.
func (b block) blocks(name string) ([]block, bool) {
	marks := b.unknown.Get(name).Items()
	var all []block
	for i, item := range b.values.Get(name).Items() {
		all = append(all, block{values: item})
		if i < len(marks) {
			all[i].unknown = marks[i]
		}
		if !item.Present() {
			return nil, false
		}
	}
	return all, !b.unknown.Get(name).Is('t')
}

func (t *plan) ownStatements(r *resource) ([]document.Value, bool) {
	blocks, known := block{r.values, r.unknown}.blocks("statement")
	var configs []map[string]*tfjson.Expression
	if config := t.resourceConfig(r); config != nil {
		configs = nestedBlocks(config.Expressions["statement"])
	}
	var statements []document.Value
	for i, b := range blocks {
		// The plan's configuration leaves dynamic blocks out.
		var config map[string]*tfjson.Expression
		if len(configs) == len(blocks) {
			config = configs[i]
		}
		statement, whole := t.statement(r, b, config)
		raw, err := json.Marshal(statement, json.Deterministic(true))
		known = known && whole && err == nil
		statements = append(statements, document.Value{Raw: raw})
	}
	return statements, known
}

func (t *plan) statement(r *resource, b block, config map[string]*tfjson.Expression) (documentStatement, bool) {
	s := documentStatement{
		Sid: b.text("sid"), Effect: cmp.Or(b.text("effect"), "Allow"),
		Action: b.list("actions"), NotAction: b.list("not_actions"), Resource: b.list("resources"), NotResource: b.list("not_resources"),
		Principal: map[string]stringList{}, NotPrincipal: map[string]stringList{}, Condition: map[string]map[string]stringList{},
	}
	principals, principalsKnown := b.blocks("principals")
	excluded, excludedKnown := b.blocks("not_principals")
	conditions, conditionsKnown := b.blocks("condition")
	known := principalsKnown && excludedKnown && conditionsKnown && s.Effect != facts.AfterApply
	for _, principal := range excluded {
		s.NotPrincipal[principal.text("type")] = principal.list("identifiers")
	}
	for _, principal := range principals {
		kind, identifiers := strings.Replace(principal.text("type"), "*", "AWS", 1), principal.list("identifiers")
		if at := slices.Index(identifiers, facts.AfterApply); at >= 0 && !slices.Contains(identifiers[at+1:], facts.AfterApply) {
			identifiers[at] = t.principal(r, kind, config)
		}
		s.Principal[kind] = append(s.Principal[kind], identifiers...)
		known = known && kind != facts.AfterApply
	}
	for i, condition := range conditions {
		operator, key := condition.text("test"), condition.text("variable")
		// A new provider's url loses its scheme once it is created, so a key built
		// from it is not what it seems.
		if strings.HasPrefix(key, "https://") && slices.ContainsFunc(blockReferences(config["condition"], "variable"), func(ref string) bool {
			return strings.HasPrefix(ref, tfProvider+".")
		}) {
			key = facts.AfterApply
		}
		if key == facts.AfterApply {
			key = cmp.Or(t.wellKnownKey(r, s.Principal["Federated"], condition.list("values")), key+strconv.Itoa(i))
		}
		if s.Condition[operator] == nil {
			s.Condition[operator] = map[string]stringList{}
		}
		s.Condition[operator][key] = append(s.Condition[operator][key], condition.list("values")...)
	}
	return s, known
}

// wellKnownKey returns a condition key that the plan leaves unknown, in the one
// module whose source is known to build it from the provider's ARN.
func (t *plan) wellKnownKey(r *resource, providers, values []string) string {
	call := t.call(r.module)
	inKnownModule := r.module != "" && call != nil && strings.Contains(call.Source, "modules/iam-role-for-service-accounts")
	if !inKnownModule || len(providers) != 1 || len(values) == 0 {
		return ""
	}
	_, issuer, known := facts.ParseProviderARN(providers[0])
	switch {
	case !known:
		return ""
	case strings.HasPrefix(values[0], facts.SubjectPrefix):
		return issuer + ":sub"
	}
	return issuer + ":aud"
}

func blockReferences(blocks *tfjson.Expression, attribute string) []string {
	var refs []string
	for _, b := range nestedBlocks(blocks) {
		refs = append(refs, references(b[attribute])...)
	}
	return refs
}

// principal returns the ARN of the planned provider or role that a statement names.
func (t *plan) principal(r *resource, kind string, config map[string]*tfjson.Expression) string {
	refs := blockReferences(config["principals"], "identifiers")
	if call := t.call(r.module); len(refs) == 0 && r.module != "" && call != nil {
		// A dynamic block's unknown can only have come in through the module's variables.
		for _, name := range slices.Sorted(maps.Keys(call.Expressions)) {
			refs = append(refs, "var."+name)
		}
	}
	switch kind {
	case "Federated":
		if provider := t.referenced(r, tfProvider, refs); provider != nil {
			if converted := t.provider(provider); converted.Account != "" {
				return converted.ARN()
			}
		}
	case "AWS":
		if role := t.referenced(r, tfRole, refs); role != nil {
			return t.roleARN(role)
		}
	}
	return facts.AfterApply
}
