package eksctl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/secret"
)

// whyUnresolved is for a value of which facts.IsUnresolved holds.
func whyUnresolved(value document.Value) string {
	return cmp.Or(facts.WhyUnfilled(string(value.Raw)), "a part of it is masked, or is worked out from a placeholder")
}

// section is a map of the file. Reading it notes what eksctl would not accept.
type section struct {
	*config
	at     document.Value
	path   string
	fields document.Members
}

// section takes a misspelt field for the one that was meant, so that one slip makes one finding.
func (c *config) section(at document.Value, path, fieldNames string) section {
	s := section{config: c, at: at, path: path, fields: document.Members{}}
	if at.Present() && !at.Is('{') {
		c.wrongType(at, path, "a map")
	}
	known := strings.Fields(fieldNames)
	for _, member := range at.Object().Order {
		name := member.Name
		if !slices.Contains(known, name) {
			name = s.meantField(member, known)
		} else if s.fields[name].Present() {
			c.refuse(member.Value, "eksctl refuses a file that repeats "+s.pathOf(name), "write the key once, with the contents of both")
		}
		s.fields[name] = member.Value
	}
	return s
}

func (s section) meantField(member document.Member, known []string) string {
	flaw := facts.Flaw{Cause: facts.FieldInvalid, Message: "eksctl has no field " + s.pathOf(secret.Redact(member.Name)), Origin: member.Origin()}
	meant, isNear := hint.Similar(member.Name, known)
	if at := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, member.Name) }); at >= 0 {
		meant, isNear = known[at], true
	}
	nested := strings.Fields(iamFields + " " + serviceAccountFields + " " + associationFields + " " + accountMetadataFields)
	switch {
	case isNear:
		flaw.Help = "spell it " + meant
	case member.Name != "status" && slices.Contains(nested, member.Name):
		meant, flaw.Help = member.Name, "it belongs elsewhere; check the indentation, and `eksctl utils schema`"
	case (s.path == "" || s.path == "metadata") && !mention.Identity(member.Raw):
		return member.Name
	default:
		meant, flaw.Doubtful, flaw.Help = member.Name, true, "remove it, unless your eksctl is newer than 0.230 and knows it"
	}
	s.made.Flaws = append(s.made.Flaws, flaw)
	return meant
}

func (c *config) wrongType(at document.Value, path, want string) {
	if facts.IsUnresolved(at.Text()) {
		c.leaveUnread("a field of a "+kind, whyUnresolved(at), at)
		return
	}
	c.refuse(at, fmt.Sprintf("eksctl refuses %s, which must be %s", path, want), "correct it")
}

func (s section) pathOf(name string) string { return strings.TrimPrefix(s.path+"."+name, ".") }

func (s section) section(name, fieldNames string) section {
	return s.config.section(s.fields[name], s.pathOf(name), fieldNames)
}

func (s section) has(name string) bool {
	return s.fields[name].Present() && !slices.Contains([]string{`""`, "[]", "{}"}, string(s.fields[name].Raw))
}

// origin is that of a field or, without it, the section's.
func (s section) origin(name string) facts.Origin {
	return cmp.Or(s.fields[name].Origin(), s.at.Origin())
}

func (s section) text(name string) string {
	value := s.fields[name]
	if value.Is('{') || value.Is('[') {
		s.wrongType(value, s.pathOf(name), "text")
		return ""
	}
	return scalar(value)
}

func scalar(value document.Value) string {
	if value.Is('0') || value.Is('t') || value.Is('f') {
		return string(value.Raw)
	}
	return secret.Redact(value.Text())
}

// isOn takes a value of the wrong type for true, since few write a switch only to leave it off.
func (s section) isOn(name string) bool {
	value := s.fields[name]
	if value.Present() && !value.Is('t') && !value.Is('f') {
		s.wrongType(value, s.pathOf(name), "true or false, without quotes")
	}
	return value.Present() && !value.Is('f') && value.Text() != "false"
}

func (s section) items(name string) []document.Value {
	value := s.fields[name]
	if value.Present() && !value.Is('[') {
		s.wrongType(value, s.pathOf(name), "a list")
	}
	return value.Items()
}

func (s section) textMap(name string) map[string]string {
	value := s.fields[name]
	if !value.Is('{') {
		if value.Present() {
			s.wrongType(value, s.pathOf(name), "a map")
		}
		return nil
	}
	texts := map[string]string{}
	for key, member := range value.Members() {
		texts[secret.Redact(key)] = scalar(member)
	}
	return texts
}

// required returns a field's text, and notes a flaw if there is none.
func (s section) required(name string) string {
	if !s.has(name) && s.at.Is('{') {
		s.refuse(s.at, "eksctl refuses an entry without "+s.pathOf(name), "add it")
	}
	return s.text(name)
}
