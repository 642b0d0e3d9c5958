package tfeval

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/zclconf/go-cty/cty"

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

type statement struct {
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

// policyDocument renders an aws_iam_policy_document, with AfterApply for a value that stays unknown
// and a mask for one that is sensitive. It is unknown if a whole part is.
func (r *run) policyDocument(res *resource) cty.Value {
	sources, sourcesKnown := r.includedStatements(res, "source_policy_documents")
	overrides, overridesKnown := r.includedStatements(res, "override_policy_documents")
	own, ownKnown := ownStatements(r.statementBlocks(res))
	if !sourcesKnown || !overridesKnown || !ownKnown || !r.optional(res, "source_json").IsNull() || !r.optional(res, "override_json").IsNull() {
		return cty.DynamicVal
	}
	var statements []jsontext.Value
	at := map[string]int{}
	for _, statement := range slices.Concat(sources, own, overrides) {
		sid := statement.Get("Sid").Text()
		if facts.IsUnresolved(sid) {
			// It may replace any other, or be replaced.
			if len(sources)+len(overrides) > 0 {
				return cty.DynamicVal
			}
			sid = ""
		}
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
	}{cmp.Or(res.values["version"].Text(), "2012-10-17"), statements})
	if err != nil {
		return cty.DynamicVal
	}
	return cty.StringVal(string(text))
}

// optional returns an argument, or null if it is empty or the provider's version does not have it.
func (r *run) optional(res *resource, name string) cty.Value {
	if !IsUnknown(res.unknown[name]) && (!res.values[name].Present() || string(res.values[name].Raw) == `""`) {
		return null
	}
	return r.attribute(res, name)
}

// statementBlocks doubts a planned condition key that starts with https://. If it is built from
// the url of a provider that is being created, it will lose that before the document is read.
func (r *run) statementBlocks(res *resource) cty.Value {
	doubted := false
	planned, _ := cty.Transform(res.planned("statement"), func(path cty.Path, v cty.Value) (cty.Value, error) {
		text, _ := Text(v)
		if strings.HasPrefix(text, "https://") && len(path) > 0 && path[len(path)-1] == (cty.GetAttrStep{Name: "variable"}) {
			doubted = true
			return cty.DynamicVal, nil
		}
		return v, nil
	})
	createsProvider := doubted && slices.ContainsFunc(r.Plan.byType[typeProvider], func(i *Instance) bool { return i.IsCreated })
	if createsProvider {
		return r.fillIn(res, "statement", planned)
	}
	return r.optional(res, "statement")
}

func (r *run) includedStatements(res *resource, attribute string) ([]document.Value, bool) {
	documents, known := Items(r.optional(res, attribute))
	var statements []document.Value
	for _, included := range documents {
		text := strings.TrimSpace(ShownText(included))
		if text == "" {
			continue
		}
		if !jsontext.Value(text).IsValid() {
			return nil, false
		}
		switch listed := (document.Value{Raw: []byte(text)}).Members()["Statement"]; {
		case listed.Is('['):
			statements = append(statements, listed.Items()...)
		case listed.Present():
			statements = append(statements, listed)
		}
	}
	return statements, known
}

func ownStatements(planned cty.Value) ([]document.Value, bool) {
	blocks, known := blocksOf(planned)
	var statements []document.Value
	for _, block := range blocks {
		s, whole := readStatement(block)
		raw, err := json.Marshal(s, json.Deterministic(true))
		known = known && whole && err == nil
		statements = append(statements, document.Value{Raw: raw})
	}
	return statements, known
}

// blocksOf returns false if their number is unknown, or the whole of one.
func blocksOf(list cty.Value) ([]cty.Value, bool) {
	blocks, known := Items(list)
	return blocks, known && !slices.ContainsFunc(blocks, func(block cty.Value) bool { return !block.IsKnown() })
}

func textIn(block cty.Value, name string) string { return ShownText(Member(block, name)) }

func listIn(block cty.Value, name string) stringList {
	items, known := Items(Member(block, name))
	if !known {
		return stringList{facts.AfterApply}
	}
	var list stringList
	for _, item := range items {
		// The provider's way to write a policy variable without Terraform expanding it.
		list = append(list, strings.ReplaceAll(ShownText(item), "&{", "${"))
	}
	return list
}

func readStatement(block cty.Value) (statement, bool) {
	s := statement{
		Sid: textIn(block, "sid"), Effect: cmp.Or(textIn(block, "effect"), "Allow"),
		Action: listIn(block, "actions"), NotAction: listIn(block, "not_actions"),
		Resource: listIn(block, "resources"), NotResource: listIn(block, "not_resources"),
		Condition: map[string]map[string]stringList{},
	}
	var principalsKnown, excludedKnown bool
	s.Principal, principalsKnown = readPrincipals(Member(block, "principals"))
	s.NotPrincipal, excludedKnown = readPrincipals(Member(block, "not_principals"))
	conditions, conditionsKnown := blocksOf(Member(block, "condition"))
	for i, condition := range conditions {
		operator, key := textIn(condition, "test"), textIn(condition, "variable")
		if facts.HasAfterApply(key) {
			// Two keys that are not known need not be the same.
			key = facts.AfterApply + strconv.Itoa(i)
		}
		if s.Condition[operator] == nil {
			s.Condition[operator] = map[string]stringList{}
		}
		s.Condition[operator][key] = append(s.Condition[operator][key], listIn(condition, "values")...)
	}
	return s, principalsKnown && excludedKnown && conditionsKnown && !facts.HasAfterApply(s.Effect)
}

func readPrincipals(list cty.Value) (map[string]stringList, bool) {
	blocks, known := blocksOf(list)
	principals := map[string]stringList{}
	for _, block := range blocks {
		kind := strings.Replace(textIn(block, "type"), "*", "AWS", 1)
		principals[kind] = append(principals[kind], listIn(block, "identifiers")...)
		known = known && !facts.HasAfterApply(kind)
	}
	return principals, known
}
