package diagnose

import (
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// shadowing looks for credentials that an SDK would take before the role.
func (w *containerCheck) shadowing() {
	name, source := w.staticKey()
	fault := Finding{Check: CredentialsShadowed}
	switch relative, _ := w.container.Var(facts.EnvRelativeURI); {
	case name != "":
		fault.Message = fmt.Sprintf("%s has a static key in %s, which most SDKs take before the role", w.place(), name)
		fault.Help = "remove the static key from the pod template, unless it is meant for another service"
	case w.Chain.Effective == PodIdentity && w.hasValue(relative):
		fault.Message = fmt.Sprintf("%s sets %s, which some SDKs call instead of the agent", w.place(), relative.Name)
		fault.Help = "remove the variable from the pod template; it is meant for ECS"
	default:
		w.noteUnseenCredentials()
		return
	}
	fault.Pods, fault.Origin = w.podNames(), w.pod.origin()
	if source.Name != "" {
		fault.Notes = []string{"the key comes from " + source.Kubectl()}
	}
	w.Warn(linkCredentials, fault)
}

// staticKey returns the access key variable that the container is known to have.
func (w *containerCheck) staticKey() (string, facts.Ref) {
	for _, name := range facts.AccessKeyVars {
		if v, declared := w.container.Var(name); declared {
			if w.hasValue(v) {
				return name, v.From
			}
			continue
		}
		if source, found := w.inherited(name); found {
			return name, source
		}
	}
	return "", facts.Ref{}
}

// inherited returns the source from which envFrom is known to take a variable.
func (w *containerCheck) inherited(name string) (facts.Ref, bool) {
	for _, from := range w.container.EnvFrom {
		source := w.ix.EnvSource(w.users.Key.Namespace, from.Ref)
		if source != nil && slices.ContainsFunc(source.Keys, func(key string) bool { return from.Prefix+key == name }) {
			return from.Ref, true
		}
	}
	return facts.Ref{}, false
}

// hasValue reports whether a variable is known not to be empty. An optional
// reference counts only if what it refers to exists.
func (w *containerCheck) hasValue(v facts.EnvVar) bool {
	source := w.ix.EnvSource(w.users.Key.Namespace, v.From)
	switch {
	case source != nil && source.KeysKnown:
		return slices.Contains(source.Keys, v.FromKey)
	case v.Optional:
		return source != nil
	}
	return v.IsSet()
}

func (w *containerCheck) noteUnseenCredentials() {
	namespace := w.users.Key.Namespace
	for _, v := range w.container.Env {
		switch {
		case v.Optional && slices.Contains(facts.AccessKeyVars, v.Name) && w.ix.EnvSource(namespace, v.From) == nil:
			if _, known := w.ix.Covers(facts.Scope{Kind: facts.KindSecrets, Namespace: namespace, Name: v.From.Name}); !known {
				w.LeaveUnchecked("optional static keys", v.From.Kubectl()+" was not seen; if it exists, its key comes before the role")
			}
		case v.Name == facts.EnvSharedCredentials, v.Name == facts.EnvSharedConfigFile, v.Name == facts.EnvSharedProfileName:
			w.LeaveUnchecked("shared AWS config files", "a container names a profile or a config file, and credentials in it can come before the role")
		}
	}
	if w.hasUnseenEnv() {
		w.LeaveUnchecked("variables from envFrom", "Secrets and ConfigMaps are not read; a static key in one would come before the role")
	}
}

// hasUnseenEnv reports whether envFrom may give the container any variable at all.
func (w *containerCheck) hasUnseenEnv() bool {
	return slices.ContainsFunc(w.container.EnvFrom, func(from facts.EnvFrom) bool {
		source := w.ix.EnvSource(w.users.Key.Namespace, from.Ref)
		return source == nil || !source.KeysKnown
	})
}

// mayInherit reports whether envFrom may give the container this variable.
func (w *containerCheck) mayInherit(name string) bool {
	_, declared := w.container.Var(name)
	_, inherited := w.inherited(name)
	return !declared && (inherited || w.hasUnseenEnv())
}
