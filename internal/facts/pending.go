package facts

import "strings"

// PendingStart opens a Pending name.
const PendingStart = "(new "

// Pending names a value that AWS will choose when a change is applied, such as a new cluster's
// id or the suffix of a generated name, by the address of what has it. Unlike AfterApply, it can
// be compared: it equals itself, and no text that could be written today. A report may show it.
// A command, a script or a request must not hold it.
func Pending(address string) string {
	// It stands inside ARNs, condition keys, globs and JSON strings, and must not split them.
	plain := strings.Map(func(r rune) rune {
		switch {
		case r == '"':
			return -1
		case r < ' ' || strings.ContainsRune(`:/*?$(){}\`, r):
			return '_'
		}
		return r
	}, address)
	return PendingStart + plain + ")"
}

// HasPending reports whether text holds a Pending name.
func HasPending(text string) bool { return strings.Contains(text, PendingStart) }

// IsLiteral reports whether text could be written down today: no part of it is unresolved or Pending.
func IsLiteral(text string) bool { return !IsUnresolved(text) && !HasPending(text) }

// LiteralOrEmpty returns text if it IsLiteral.
func LiteralOrEmpty(text string) string {
	if IsLiteral(text) {
		return text
	}
	return ""
}

// pendingPattern matches one Pending name.
const pendingPattern = `\(new [^()]*\)`

// The account id and the region of a change in which nothing names any. Unlike
// other Pending names, each may turn out to equal a literal.
const (
	PendingAccountID = PendingStart + "account)"
	PendingRegion    = PendingStart + "region)"
)

// OwnIssuer stands for the issuer of the cluster that a run is about, where that is not known.
// Only what is made from the cluster itself holds it, and it may equal any literal issuer.
const OwnIssuer = "https://oidc.eks." + PendingRegion + ".amazonaws.com/id/" + PendingStart + "or existing cluster)"

// CutPending cuts text around its first Pending name.
func CutPending(text string) (before, name, after string, found bool) {
	start := strings.Index(text, PendingStart)
	if start < 0 {
		return text, "", "", false
	}
	length := strings.IndexByte(text[start:], ')') + 1
	if length == 0 {
		return text, "", "", false
	}
	return text[:start], text[start : start+length], text[start+length:], true
}

// GeneratedName splits the name of a role that gets a generated suffix into its
// prefix and the address of what makes it.
func GeneratedName(roleARN string) (prefix, address string, generated bool) {
	prefix, name, _, generated := CutPending(RoleName(roleARN))
	if !generated || name == PendingAccountID || name == PendingRegion {
		return RoleName(roleARN), "", false
	}
	return prefix, strings.TrimSuffix(strings.TrimPrefix(name, PendingStart), ")"), true
}

// IsNew reports whether a change creates the cluster.
func (c Cluster) IsNew() bool { return HasPending(c.Issuer) }

// lowerLiterals puts text in lower case, but for its Pending names, whose addresses may differ only in case.
func lowerLiterals(text string) string {
	before, name, after, found := CutPending(text)
	if !found {
		return strings.ToLower(text)
	}
	return strings.ToLower(before) + name + lowerLiterals(after)
}

// pendingGrowth is how many characters longer than its Pending names, without their white space, the values in text will be.
func pendingGrowth(text string) int {
	growth := 0
	for {
		before, name, after, found := CutPending(text)
		if !found {
			return growth
		}
		// The length of the suffix that Terraform generates.
		size := 26
		switch {
		case name == PendingAccountID:
			size = 12
		case name == PendingRegion:
			size = len("us-east-1")
		case strings.HasSuffix(before, "/id/"):
			size = 32
		}
		growth, text = growth+size-countVisible(name), after
	}
}
