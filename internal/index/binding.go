package index

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/sdk"
)

// RunsWith reports whether a running container has a role: by IRSA, or whichever
// the agent gives it.
func (s *ServiceAccountUsers) RunsWith(mechanism assume.Mechanism, arn string) bool {
	return slices.ContainsFunc(s.Pods, func(r PodOrTemplate) bool {
		return r.Pod != nil && slices.ContainsFunc(r.Pod.Spec.Containers, func(c facts.Container) bool {
			v := sdk.VariablesOf(&c)
			return v.Mechanism() == mechanism && (mechanism == assume.PodIdentity || v.Role.Value == arn)
		})
	})
}

// MisplacedAnnotations returns the role annotations that lie where the webhook does not look.
func (s *ServiceAccountUsers) MisplacedAnnotations(r PodOrTemplate) []MisplacedAnnotation {
	var found []MisplacedAnnotation
	add := func(strays []facts.Stray, where string, origin facts.Origin) {
		for _, stray := range strays {
			found = append(found, MisplacedAnnotation{stray, where, origin})
		}
	}
	if s.ServiceAccount != nil {
		add(s.ServiceAccount.Strays, "the service account", s.ServiceAccount.Origin)
	}
	if r.Workload != nil {
		add(r.Workload.Strays, r.Owner.Kubectl(), r.Workload.Origin)
		add(r.Workload.Template.Strays, r.Owner.Kubectl(), r.Workload.Origin)
	}
	if r.Pod != nil {
		add(r.Pod.Spec.Strays, r.Owner.Kubectl(), r.Pod.Origin)
	}
	return found
}

// MisplacedAnnotation is a role annotation with the object that it is on.
type MisplacedAnnotation struct {
	facts.Stray
	Where  string
	Origin facts.Origin
}

// EmptyAnnotation describes a role annotation that a chart left unfilled, or is "".
func (s *ServiceAccountUsers) EmptyAnnotation() string {
	if value, set := s.Annotations()[facts.RoleAnnotation]; set && value == "" {
		return "the role annotation is empty"
	}
	return ""
}

// LeftUnfilled reports whether a manifest has an empty role annotation, which says nothing of what was meant.
func (s *ServiceAccountUsers) LeftUnfilled() bool {
	return s.EmptyAnnotation() != "" && s.ServiceAccount.Proposed
}

// Mechanism is the one that the ServiceAccount is configured for.
func (s *ServiceAccountUsers) Mechanism() assume.Mechanism {
	switch {
	case s.Association != nil:
		return assume.PodIdentity
	case s.AnnotatedRole() != "":
		return assume.IRSA
	}
	return assume.NoMechanism
}

// BoundRole is the role with which a new pod would end up.
func (s *ServiceAccountUsers) BoundRole() string {
	if a := s.Association; a != nil {
		return cmp.Or(a.TargetRoleARN, a.RoleARN)
	}
	return s.AnnotatedRole()
}

// Annotations are those of the ServiceAccount, if it was seen.
func (s *ServiceAccountUsers) Annotations() map[string]string {
	if s.ServiceAccount == nil {
		return nil
	}
	return s.ServiceAccount.Annotations
}

// AnnotatedRole is the value of the role annotation.
func (s *ServiceAccountUsers) AnnotatedRole() string { return s.Annotations()[facts.RoleAnnotation] }

// IsBound reports whether an association or an annotation names a role.
func (s *ServiceAccountUsers) IsBound() bool { return s.Association != nil || s.AnnotatedRole() != "" }

// IsUnseen reports whether nothing is known of the ServiceAccount, which may well have a binding.
func (s *ServiceAccountUsers) IsUnseen() bool {
	return s.ServiceAccount == nil && !s.Missing && s.Key.Name != "default"
}
