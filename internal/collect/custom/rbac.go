package custom

import (
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// readTokenRole leaves out a malformed role, so that what it grants is unknown.
func readTokenRole(o *object, into *facts.Snapshot) {
	role := facts.TokenRole{Key: o.Key, Kind: o.kind.Name, Origin: o.origin}
	role.Aggregated = o.proposed && o.root.key("aggregationRule").present()
	for _, rule := range o.root.key("rules").items() {
		mints := lists(rule.key("verbs"), "create", "*") && lists(rule.key("apiGroups"), "", "*") &&
			lists(rule.key("resources"), "serviceaccounts/token", "*/token", "*")
		if mints {
			names := rule.key("resourceNames").texts()
			role.MintsAny = role.MintsAny || len(names) == 0
			role.Mints = append(role.Mints, names...)
		}
	}
	if o.flaw == "" {
		into.TokenRoles = append(into.TokenRoles, role)
	}
}

func lists(list value, wanted ...string) bool {
	return slices.ContainsFunc(list.items(), func(item value) bool { return slices.Contains(wanted, item.verbatim()) })
}

// readRoleBinding keeps only subjects that a ServiceAccount can be, and so no person's name.
func readRoleBinding(o *object, into *facts.Snapshot) {
	role := o.root.key("roleRef")
	binding := facts.RoleBinding{Key: o.Key, Kind: o.kind.Name, Origin: o.origin}
	binding.Role = facts.Ref{Kind: role.key("kind").verbatim(), Name: role.key("name").verbatim()}
	for _, subject := range o.root.key("subjects").items() {
		kind, name := subject.key("kind").verbatim(), subject.key("name").verbatim()
		switch {
		case kind == facts.ServiceAccountKind:
			account := facts.Key{Namespace: cmp.Or(subject.key("namespace").verbatim(), o.Namespace), Name: name}
			binding.Subjects = append(binding.Subjects, account.Subject())
		case kind == "User" && strings.HasPrefix(name, facts.SubjectPrefix),
			kind == "Group" && (strings.HasPrefix(name, "system:serviceaccounts") || name == "system:authenticated"):
			binding.Subjects = append(binding.Subjects, name)
		}
	}
	if len(binding.Subjects) > 0 {
		into.RoleBindings = append(into.RoleBindings, binding)
	}
}
