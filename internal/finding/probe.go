package finding

// ProbeAnswer is one thing that AWS or the issuer said.
type ProbeAnswer struct {
	ServiceAccount string `json:"serviceAccount,omitempty"`
	// Asked is "sts", "node role", "issuer" or an action.
	Asked   string  `json:"asked"`
	RoleARN string  `json:"roleArn,omitempty"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
}

// ProbeReport is a diagnosis with AWS's answers.
type ProbeReport struct {
	*Report
	Probes       []ProbeAnswer `json:"probes"`
	TokensMinted int           `json:"tokensMinted"`
	// Undecided counts the questions to which there was no answer.
	Undecided int `json:"-"`
}
