package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

func text(key, value string) *node { return &node{kind: '"', key: key, text: value} }

func object(key string, members ...*node) *node { return &node{kind: '{', key: key, children: members} }

// texts writes a list of one as a bare value, which is shorter.
func texts(key string, values ...string) *node {
	if len(values) == 1 {
		return text(key, values[0])
	}
	list := &node{kind: '[', key: key}
	for _, value := range values {
		list.children = append(list.children, text("", value))
	}
	return list
}

// Allow is a statement to be written: these actions, to this one principal, when
// each condition key equals its value.
type Allow struct {
	PrincipalType, Principal string
	Actions                  []string
	Equals                   map[string]string
	// Varying is the key of Equals that names the ServiceAccount. Statements that
	// differ only there can be merged.
	Varying string
	// kept are further conditions, taken over from another statement.
	kept []Condition
}

// Narrowest returns the statement that admits this token and no other.
func (w WebIdentity) Narrowest() Allow {
	issuer := facts.IssuerKey(w.Issuer)
	return Allow{
		PrincipalType: Federated, Principal: w.Account.ProviderARN(issuer),
		Actions: []string{AssumeWithWebIdentity},
		Equals:  map[string]string{issuer + ":aud": w.Audience, issuer + ":sub": w.Subject},
		Varying: issuer + ":sub",
	}
}

// Narrowest returns the statement that admits this ServiceAccount of this
// cluster. Without session tags, only the cluster can be told apart.
func (p PodIdentity) Narrowest() Allow {
	allow := Allow{PrincipalType: Service, Principal: facts.PodIdentityService, Actions: []string{AssumeRole, TagSession}, Equals: p.tagConditions()}
	switch {
	case !p.TagsDisabled:
		allow.Varying = serviceAccountTag
	case p.Cluster.ARN != "":
		allow.Equals["aws:SourceArn"] = p.Cluster.ARN
	}
	return allow
}

// NarrowestForTarget returns the statement by which a target role admits the first.
func (p PodIdentity) NarrowestForTarget(firstARN, externalID string) []Allow {
	allow := Allow{PrincipalType: AWS, Principal: firstARN, Actions: []string{AssumeRole, TagSession}, Equals: p.tagConditions()}
	if !p.TagsDisabled {
		allow.Varying = serviceAccountTag
		return []Allow{allow}
	}
	// sts:ExternalId is not a key of sts:TagSession, which so needs its own statement.
	tagging := Allow{PrincipalType: AWS, Principal: firstARN, Actions: []string{TagSession}}
	allow.Actions, allow.Equals["sts:ExternalId"], allow.Varying = []string{AssumeRole}, externalID, "sts:ExternalId"
	return []Allow{allow, tagging}
}

const serviceAccountTag = "aws:RequestTag/kubernetes-service-account"

func (p PodIdentity) tagConditions() map[string]string {
	equals := map[string]string{}
	if p.TagsDisabled {
		return equals
	}
	equals["aws:RequestTag/eks-cluster-arn"] = p.Cluster.ARN
	equals["aws:RequestTag/kubernetes-namespace"] = p.ServiceAccount.Namespace
	equals[serviceAccountTag] = p.ServiceAccount.Name
	maps.DeleteFunc(equals, func(_, value string) bool { return value == "" })
	return equals
}

func (a Allow) node() *node {
	statement := object("", text("Effect", "Allow"), object("Principal", text(a.PrincipalType, a.Principal)), texts("Action", a.Actions...))
	conditions := object("Condition")
	add := func(operator string, entry *node) {
		if conditions.member(operator) == nil {
			conditions.children = append(conditions.children, object(operator))
		}
		if block := conditions.member(operator); block.member(entry.key) == nil {
			block.children = append(block.children, entry)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(a.Equals)) {
		add("StringEquals", text(key, a.Equals[key]))
	}
	for _, c := range a.kept {
		add(c.Operator, texts(c.Key, Texts(c.Values)...))
	}
	if len(conditions.children) > 0 {
		statement.children = append(statement.children, conditions)
	}
	return statement
}

// Keeping returns the statement with the restrictions that the policy's author
// put on the nearest one, such as a network or a date, as far as r can meet them.
func (p *Policy) Keeping(allow Allow, nearest *Statement, r Request) Allow {
	if nearest == nil || !slices.ContainsFunc(nearest.Principals, func(principal Principal) bool { return principal.Type == r.CallerType }) {
		return allow
	}
	for i := range nearest.Conditions {
		if c := &nearest.Conditions[i]; isGlobalKey(strings.ToLower(c.Key)) && p.holds(c, &r) != No {
			allow.kept = append(allow.kept, *c)
		}
	}
	return allow
}

// Intends reports whether the refusing statement already names the request's
// caller and its subject, and fails only by a slip: in an action, the spelling
// of a key, or the audience.
func (p *Policy) Intends(refusal *Refusal, r Request) bool {
	s := refusal.Statement
	if s == nil || s.Deny || s.NotAction || !s.names(&r) {
		return false
	}
	subject := r.lookup(strings.ToLower(r.issuer) + ":sub").text
	account, _ := facts.ParseSubject(subject)
	named := r.CallerType != Federated
	for i := range s.Conditions {
		c := &s.Conditions[i]
		listsSubject := !c.operator.negated && slices.Contains(Texts(c.Values), subject)
		sets, _ := p.listed(c, &r)
		named = named || listsSubject || !c.operator.negated && slices.ContainsFunc(sets, func(set Subjects) bool {
			return set.Namespace == account.Namespace && set.Contains(account)
		})
		if p.holds(c, &r) == No {
			flaw := p.conditionFlaw(c, &r)
			isAudience := flaw.Reason == WrongAudience || flaw.Reason == WrongKey && strings.HasSuffix(flaw.Found, ":aud") && slices.Contains(Texts(c.Values), facts.STSAudience)
			if c.operator.negated || !isAudience && (flaw.Reason != WrongKey || !listsSubject) {
				return false
			}
		}
	}
	return named
}

// Size is what adding the statement adds to a policy, its comma included.
func (a Allow) Size() int { return facts.TrustSize(string(a.node().appendJSON(nil))) + 1 }

// New returns a policy of the given statements.
func New(allows ...Allow) (*Policy, error) {
	empty := &Policy{root: object("", text("Version", "2012-10-17"), &node{kind: '[', key: "Statement"})}
	return empty.With(allows...)
}

func (p *Policy) statementNodes() []*node {
	nodes := make([]*node, len(p.Statements))
	for i := range p.Statements {
		nodes[i] = p.Statements[i].node
	}
	return nodes
}

// replacing returns a copy of n in which the node at a path of keys is replaced.
func (n *node) replacing(with *node, path ...string) *node {
	if len(path) == 0 {
		return with
	}
	edited := *n
	edited.children = slices.Clone(n.children)
	for i, child := range edited.children {
		if child.key == path[0] {
			edited.children[i] = child.replacing(with, path[1:]...)
		}
	}
	return &edited
}

func (p *Policy) withStatements(statements []*node) (*Policy, error) {
	root := p.root.replacing(&node{kind: '[', key: "Statement", children: statements}, "Statement")
	return Parse(string(root.appendJSON(nil)))
}

// With returns the policy with statements added.
func (p *Policy) With(allows ...Allow) (*Policy, error) {
	statements := p.statementNodes()
	for _, allow := range allows {
		statements = append(statements, allow.node())
	}
	return p.withStatements(statements)
}

// Equal reports whether two statements are the same.
func (a Allow) Equal(b Allow) bool {
	return maps.Equal(a.Equals, b.Equals) && string(a.node().appendJSON(nil)) == string(b.node().appendJSON(nil))
}

// WithMerged is With, but where a statement differs from a new one only in the
// ServiceAccount that it names, that statement's list grows instead.
func (p *Policy) WithMerged(allows ...Allow) (*Policy, error) {
	var err error
	for i := 0; i < len(allows) && err == nil; i++ {
		p, err = p.withMerged(allows[i])
	}
	return p, err
}

func (p *Policy) withMerged(allow Allow) (*Policy, error) {
	added, err := New(allow)
	if err != nil {
		return nil, err
	}
	shape, varying := added.Statements[0].shape(allow.Varying)
	for i := range p.Statements {
		if other, listed := p.Statements[i].shape(allow.Varying); varying != nil && listed != nil && other == shape {
			statements := p.statementNodes()
			statements[i] = p.Statements[i].withValues(listed, append(Texts(listed.Values), allow.Equals[allow.Varying]))
			return p.withStatements(statements)
		}
	}
	return p.With(allow)
}

func (s *Statement) withValues(c *Condition, values []string) *node {
	return s.node.replacing(texts(c.Key, values...), "Condition", c.Operator, c.Key)
}

// shape describes all of an Allow statement but its Sid and the values that a
// StringEquals lists under the keys that end in varying. It returns that condition.
func (s *Statement) shape(varying string) (string, *Condition) {
	var listed *Condition
	var parts []string
	for i := range s.Conditions {
		c := &s.Conditions[i]
		values := slices.Sorted(slices.Values(Texts(c.Values)))
		if listed == nil && varying != "" && c.Operator == "StringEquals" && strings.HasSuffix(c.Key, varying) {
			listed, values = c, nil
		}
		parts = append(parts, strings.Join(append([]string{"condition", c.Operator, c.Key}, values...), "\x00"))
	}
	for _, principal := range s.Principals {
		parts = append(parts, "principal\x00"+principal.Type+"\x00"+principal.Text)
	}
	for _, action := range s.Actions {
		parts = append(parts, "action\x00"+strings.ToLower(action.Text))
	}
	if s.Deny || s.NotAction {
		return "", nil
	}
	slices.Sort(parts)
	return strings.Join(parts, "\x01"), listed
}

// Merged returns an equivalent policy in which statements that differ only in
// their subjects are one.
func (p *Policy) Merged() (*Policy, error) {
	var statements []*node
	type group struct {
		at       int
		first    *Statement
		listed   *Condition
		subjects []string
	}
	groups := map[string]*group{}
	for i := range p.Statements {
		s := &p.Statements[i]
		shape, listed := s.shape(":sub")
		if g := groups[shape]; listed != nil && g != nil {
			for _, subject := range Texts(listed.Values) {
				if !slices.Contains(g.subjects, subject) {
					g.subjects = append(g.subjects, subject)
				}
			}
			statements[g.at] = g.first.withValues(g.listed, g.subjects)
			continue
		}
		if listed != nil {
			groups[shape] = &group{len(statements), s, listed, Texts(listed.Values)}
		}
		statements = append(statements, s.node)
	}
	return p.withStatements(statements)
}

// WithoutSubject returns the policy without the places that name this token's
// subject for its provider alone. Patterns, statements that serve another
// principal or action too, and every Deny stay as they are.
func (p *Policy) WithoutSubject(w WebIdentity) (*Policy, error) {
	r := w.Request()
	var statements []*node
	for i := range p.Statements {
		s := &p.Statements[i]
		at := slices.IndexFunc(s.Conditions, func(c Condition) bool {
			return c.operator.isString() && !c.operator.negated && strings.EqualFold(c.Key, r.issuer+":sub") && slices.Contains(Texts(c.Values), w.Subject)
		})
		if s.Deny || at < 0 || len(s.Principals) != 1 || !s.names(&r) {
			statements = append(statements, s.node)
			continue
		}
		rest := slices.DeleteFunc(Texts(s.Conditions[at].Values), func(value string) bool { return value == w.Subject })
		if len(rest) > 0 {
			statements = append(statements, s.withValues(&s.Conditions[at], rest))
		}
	}
	return p.withStatements(statements)
}
