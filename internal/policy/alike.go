package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// Distinctions are the differences between sessions that some policies can see, by
// condition key. Sessions of one Class get the same answers from those policies.
type Distinctions map[string]*distinction

type distinction struct {
	// everyValue is set where no two values can be taken as alike.
	everyValue bool
	literals   map[string]bool
	globs      []string
}

func (d Distinctions) of(key string) *distinction {
	key = strings.Replace(strings.ToLower(key), requestTagKey, principalTagKey, 1)
	if d[key] == nil {
		d[key] = &distinction{literals: map[string]bool{}}
	}
	return d[key]
}

// AddTrust adds what a trust policy tests of a role that calls it.
func (d Distinctions) AddTrust(p *Policy) {
	for i := range p.Statements {
		s := &p.Statements[i]
		if slices.ContainsFunc(s.Principals, func(principal Principal) bool { return principal.Type == AWS || principal.Type == "" }) {
			d.addConditions(s)
			d.addVariables(s)
		}
	}
}

// AddPrincipals tells the roles that a trust policy names from all others.
func (d Distinctions) AddPrincipals(p *Policy) {
	for _, s := range p.Statements {
		for _, principal := range s.Principals {
			d.of(principalARNKey).literals[strings.ToLower(cmp.Or(principal.roleOfSession(), principal.Text))] = true
		}
	}
}

// AddPermissions adds what a permission policy tests. Variables count only where they bear on a hop,
// on IAM or on one of the calls, since a bucket for each namespace changes none of those.
func (d Distinctions) AddPermissions(p *Policy, calls []Call) {
	for i := range p.Statements {
		s := &p.Statements[i]
		d.addConditions(s)
		bears := s.coversHop() || slices.ContainsFunc(calls, func(call Call) bool { return s.coversAction(call.Action) != No }) ||
			slices.ContainsFunc(s.Actions, func(action Value) bool { return strings.HasPrefix(strings.ToLower(action.Text), "iam:") })
		if bears {
			d.addVariables(s)
		}
	}
}

func (d Distinctions) addConditions(s *Statement) {
	for _, c := range s.Conditions {
		tested := d.of(c.Key)
		for _, value := range c.Values {
			switch isText := c.operator.isString() || strings.HasPrefix(c.operator.base, "Arn"); {
			case c.operator.base == "Null":
			case !isText || value.isVariable():
				tested.everyValue = true
			case !IsGlob(value.Text):
				tested.literals[strings.ToLower(value.Text)] = true
			case !tested.literals[value.Text]:
				tested.literals[value.Text], tested.globs = true, append(tested.globs, value.Text)
			}
		}
	}
}

func (d Distinctions) addVariables(s *Statement) {
	values := slices.Clone(s.Resources)
	for _, c := range s.Conditions {
		values = append(values, c.Values...)
	}
	for _, key := range (&Policy{Statements: []Statement{{Resources: values}}}).KeysUsed() {
		d.of(key.Text).everyValue = true
	}
}

func (d Distinctions) class(key string, value contextValue) string {
	tested := d[key]
	switch {
	case tested == nil:
		return ""
	case value.absent || value.opaque || tested.everyValue || tested.literals[strings.ToLower(value.text)]:
		return fmt.Sprint(key, value, "\n")
	}
	class := key
	for i, glob := range tested.globs {
		if Like(glob, value.text) {
			class += " " + strconv.Itoa(i)
		}
	}
	return class + "\n"
}

// ClassOfTags is the same for session tags that the policies cannot tell apart.
func (d Distinctions) ClassOfTags(tags map[string]string) string {
	class := strconv.FormatBool(len(tags) > 0)
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		class += d.class(principalTagKey+strings.ToLower(name), known(tags[name]))
	}
	return class
}

// ClassOfToken is the same for tokens that the policies cannot tell apart.
func (d Distinctions) ClassOfToken(token *WebIdentity) string {
	if token == nil {
		return ""
	}
	issuer := strings.ToLower(facts.IssuerKey(token.Issuer))
	return "token " + token.Audience + d.class(issuer+":sub", known(token.Subject))
}

// ClassOfCaller is the same for sessions of one account that the trust policies cannot tell apart.
func (d Distinctions) ClassOfCaller(s *Session) string {
	class := d.class(principalARNKey, known(s.ARN))
	if tested := d[principalARNKey]; tested != nil && (tested.literals[strings.ToLower(s.ID)] || tested.literals[strings.ToLower(WithoutPath(s.ARN))]) {
		class += s.ARN
	}
	// A tag that the role lacks adds nothing, so that this takes no longer with more policies.
	tags := map[string]string{}
	maps.Copy(tags, s.Tags)
	maps.Copy(tags, s.SessionTags)
	maps.DeleteFunc(tags, func(name, _ string) bool { return d[principalTagKey+strings.ToLower(name)] == nil })
	return class + strconv.FormatBool(s.TagsSeen) + d.ClassOfTags(tags)
}

func (s *Statement) coversHop() bool {
	return s.coversAction(AssumeRole) != No || s.coversAction(TagSession) != No
}

// ForHops returns the session with only the statements about assuming a role, and without the
// policies that were not seen. The text says why something is missing, or is "".
func (s *Session) ForHops() (*Session, string) {
	return s.edited((*Statement).coversHop)
}

// ForWildcards takes out of a session from ForHops the roles that its Allows name in full. The
// class is the same for sessions that may then assume the same roles.
func (s *Session) ForWildcards() (wide *Session, named []string, class string) {
	wide, _ = s.edited(func(*Statement) bool { return true })
	for _, document := range wide.Identity {
		document.Policy = document.Policy.edited(func(statement *Statement) bool {
			if statement.Deny || statement.NotResource {
				return true
			}
			statement.Resources = slices.DeleteFunc(slices.Clone(statement.Resources), func(v Value) bool {
				isNamed := !IsGlob(v.Text) && !v.isVariable() && strings.Contains(v.Text, ":role/")
				if isNamed {
					named = append(named, v.Text)
				}
				return isNamed
			})
			return len(statement.Resources) > 0
		})
	}
	return wide, named, wide.classOfHops()
}

func (s *Session) classOfHops() string {
	var class strings.Builder
	for _, layer := range s.layers() {
		class.WriteString("layer\n")
		for _, document := range layer.documents {
			for _, statement := range document.Policy.Statements {
				fmt.Fprintf(&class, "%t %t %t %d %d %q", document.Policy.variables, statement.Deny, statement.NotResource,
					statement.coversAction(AssumeRole), statement.coversAction(TagSession), Texts(statement.Resources))
				for _, c := range statement.Conditions {
					fmt.Fprintf(&class, " %q %q %q", c.Operator, c.Key, Texts(c.Values))
				}
			}
			for _, key := range document.Policy.KeysUsed() {
				fmt.Fprintln(&class, s.lookup(strings.ToLower(key.Text), ""))
			}
		}
	}
	return class.String()
}

func (s *Session) edited(keep func(*Statement) bool) (*Session, string) {
	gap := s.Gap
	edit := func(document *Document) *Document {
		if document == nil {
			return nil
		}
		if document.Policy == nil {
			if gap == "" {
				gap = document.Gap
			}
			return nil
		}
		edited := *document
		edited.Policy = document.Policy.edited(keep)
		return &edited
	}
	session := *s
	session.Role = &Role{ARN: s.ARN, ID: s.ID, Tags: s.Tags, TagsSeen: s.TagsSeen}
	for _, document := range s.Identity {
		if edited := edit(document); edited != nil {
			session.Identity = append(session.Identity, edited)
		}
	}
	session.Boundary, session.Policy = edit(s.Boundary), edit(s.Policy)
	return &session, gap
}
