package diagnose

import (
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// shadowing looks for credentials that an SDK would take before the role.
func (w *walk) shadowing() {
	name, source := w.staticKey()
	finding := Finding{Check: CredentialsShadowed}
	switch relative, _ := w.container.Var(facts.EnvRelativeURI); {
	case name != "":
		finding.Message = fmt.Sprintf("%s has a static key in %s, which most SDKs take before the role", w.place(), name)
		finding.Help = "remove the static key from the pod template, unless it is meant for another service"
	case w.chain.Effective == PodIdentity && w.hasValue(relative):
		finding.Message = fmt.Sprintf("%s sets %s, which some SDKs call instead of the agent", w.place(), relative.Name)
		finding.Help = "remove the variable from the pod template; it is meant for ECS"
	default:
		w.noteUnseenCredentials()
		return
	}
	finding.Pods, finding.Origin = w.podNames(), w.run.origin()
	if source.Name != "" {
		finding.Notes = []string{"the key comes from " + source.Kubectl()}
	}
	w.warns(linkCredentials, finding)
}

// staticKey returns the access key variable that the container is known to have.
func (w *walk) staticKey() (string, facts.Ref) {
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
func (w *walk) inherited(name string) (facts.Ref, bool) {
	for _, from := range w.container.EnvFrom {
		source := w.envSources[objectKey{w.subject.key.Namespace, from.Ref}]
		if source != nil && slices.ContainsFunc(source.Keys, func(key string) bool { return from.Prefix+key == name }) {
			return from.Ref, true
		}
	}
	return facts.Ref{}, false
}

// hasValue reports whether a variable is known not to be empty. An optional
// reference counts only if what it refers to exists.
func (w *walk) hasValue(v facts.EnvVar) bool {
	source := w.envSources[objectKey{w.subject.key.Namespace, v.From}]
	switch {
	case source != nil && source.KeysKnown:
		return slices.Contains(source.Keys, v.FromKey)
	case v.Optional:
		return source != nil
	}
	return v.IsSet()
}

func (w *walk) noteUnseenCredentials() {
	namespace := w.subject.key.Namespace
	for _, v := range w.container.Env {
		switch {
		case v.Optional && slices.Contains(facts.AccessKeyVars, v.Name) && w.envSources[objectKey{namespace, v.From}] == nil:
			if _, known := w.Covers(facts.Scope{Kind: facts.KindSecrets, Namespace: namespace, Name: v.From.Name}); !known {
				w.leavesUnchecked("optional static keys", v.From.Kubectl()+" was not seen; if it exists, its key comes before the role")
			}
		case v.Name == facts.EnvSharedCredentials, v.Name == facts.EnvSharedConfigFile, v.Name == facts.EnvSharedProfileName:
			w.leavesUnchecked("shared AWS config files", "a container names a profile or a config file, and credentials in it can come before the role")
		}
	}
	if w.hasUnseenEnv() {
		w.leavesUnchecked("variables from envFrom", "Secrets and ConfigMaps are not read; a static key in one would come before the role")
	}
}

// hasUnseenEnv reports whether envFrom may give the container any variable at all.
func (w *walk) hasUnseenEnv() bool {
	return slices.ContainsFunc(w.container.EnvFrom, func(from facts.EnvFrom) bool {
		source := w.envSources[objectKey{w.subject.key.Namespace, from.Ref}]
		return source == nil || !source.KeysKnown
	})
}

// mayInherit reports whether envFrom may give the container this variable.
func (w *walk) mayInherit(name string) bool {
	_, declared := w.container.Var(name)
	_, inherited := w.inherited(name)
	return !declared && (inherited || w.hasUnseenEnv())
}
