package facts

// Unread is an object, a planned resource or a file that irsactl does not read,
// with the signs of an AWS identity that it shows. The judge decides whether it matters.
type Unread struct {
	// What is the sort of thing, such as "Rollout" or "template", and Why the reason that it is not read.
	What string `json:"what"`
	Why  string `json:"why"`
	// Object and Namespace name a Kubernetes object.
	Object    Ref    `json:"object,omitzero"`
	Namespace string `json:"namespace,omitempty"`
	// Release is the Helm release whose values it is in. Its rendered manifests speak for it.
	Release Key `json:"-"`
	// Applied marks an object that is in the cluster, and not a manifest.
	Applied bool `json:"applied,omitzero"`

	// NamesIdentity is whether it names a role, the role annotation or a credential variable.
	NamesIdentity bool `json:"namesIdentity,omitzero"`
	// ServiceAccounts are those that it runs as or takes a token of.
	ServiceAccounts []Key `json:"serviceAccounts,omitempty"`
	// AffectsAny marks what can change or use a binding without naming it, as a
	// kustomization or a Fargate profile can.
	AffectsAny bool `json:"affectsAny,omitzero"`
	// Unreadable marks a file that was meant as input, and is damaged.
	Unreadable bool `json:"unreadable,omitzero"`
	// Listed marks what a report names even if it bears on no identity.
	Listed bool `json:"-"`

	Origin Origin `json:"origin,omitzero"`
}

// Name is how a report calls it.
func (u *Unread) Name() string {
	switch {
	case u.Object.Name != "":
		return Key{u.Namespace, u.Object.Name}.String()
	case u.Origin.Address != "":
		return u.Origin.Address
	}
	return u.Origin.String()
}
