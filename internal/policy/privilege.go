package policy

// Privilege says that a session can do anything in its account, or can come to.
type Privilege string

// The privileges.
const (
	Admin     Privilege = "admin"
	Escalates Privilege = "escalates"
)

// Power is a session's privilege, and what gives it.
type Power struct {
	// Privilege is empty if the session has none.
	Privilege Privilege
	// Actions are those by which it escalates, and Statement of Document allows the first.
	Actions   []string
	Document  *Document
	Statement *Statement
	// Doubt says why the session may lack the Privilege or, if that is empty, may have one.
	Doubt string
}

// Power returns the session's privilege.
func (s *Session) Power() Power {
	decision := s.decide(Call{Action: "iam:PutRolePolicy", Resource: s.ARN})
	if decision.Allowed != Yes {
		return Power{Doubt: decision.Doubt}
	}
	if s.Allows(Call{Action: "*:*", Resource: "*"}) == Yes {
		return Power{Privilege: Admin, Document: decision.Document, Statement: decision.Statement}
	}
	return Power{Privilege: Escalates, Actions: []string{"iam:PutRolePolicy"}, Document: decision.Document, Statement: decision.Statement}
}
