package container

import (
	"fmt"
	"slices"

	"github.com/irsactl/irsactl/internal/assume"
	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/index"
)

// shadowing looks for credentials that an SDK would take before the role.
func (check *containerCheck) shadowing() {
	name, source := check.staticKey()
	fault := finding.Finding{Check: finding.CredentialsShadowed}
	switch relative, _ := check.container.Var(facts.EnvRelativeURI); {
	case name != "":
		fault.Message = fmt.Sprintf("%s has a static key in %s, which most SDKs take before the role", check.place(), name)
		fault.Help = "remove the static key from the pod template, unless it is meant for another service"
	case check.Chain.Effective == assume.PodIdentity && check.hasValue(relative):
		fault.Message = fmt.Sprintf("%s sets %s, which some SDKs call instead of the agent", check.place(), relative.Name)
		fault.Help = "remove the variable from the pod template; it is meant for ECS"
	default:
		check.noteUnseenCredentials()
		return
	}
	fault.Pods, fault.Origin = check.podNames(), check.pod.Origin()
	if source.Name != "" {
		fault.Notes = []string{"the key comes from " + source.Kubectl()}
	}
	check.Warn(chain.LinkCredentials, fault)
}

// staticKey returns the access key variable that the container is known to have.
func (check *containerCheck) staticKey() (string, facts.Ref) {
	for _, name := range facts.AccessKeyVars {
		if v, declared := check.container.Var(name); declared {
			if check.hasValue(v) {
				return name, v.From
			}
			continue
		}
		if source, found := check.inherited(name); found {
			return name, source
		}
	}
	return "", facts.Ref{}
}

// inherited returns the source from which envFrom is known to take a variable.
func (check *containerCheck) inherited(name string) (facts.Ref, bool) {
	for _, from := range check.container.EnvFrom {
		source := check.ix.EnvSource(check.users.Key.Namespace, from.Ref)
		if source != nil && slices.ContainsFunc(source.Keys, func(key string) bool { return from.Prefix+key == name }) {
			return from.Ref, true
		}
	}
	return facts.Ref{}, false
}

// hasValue reports whether a variable is known not to be empty. An optional
// reference counts only if what it refers to exists.
func (check *containerCheck) hasValue(v facts.EnvVar) bool {
	source := check.ix.EnvSource(check.users.Key.Namespace, v.From)
	switch {
	case source != nil && source.KeysKnown:
		return slices.Contains(source.Keys, v.FromKey)
	case v.Optional:
		return source != nil
	}
	return v.IsSet()
}

func (check *containerCheck) noteUnseenCredentials() {
	namespace := check.users.Key.Namespace
	for _, v := range check.container.Env {
		switch {
		case v.Optional && slices.Contains(facts.AccessKeyVars, v.Name) && check.ix.EnvSource(namespace, v.From) == nil:
			if _, known := check.ix.Covers(facts.Scope{Kind: facts.KindSecrets, Namespace: namespace, Name: v.From.Name}); !known {
				check.LeaveUnchecked("optional static keys", v.From.Kubectl()+" was not seen; if it exists, its key comes before the role")
			}
		case v.Name == facts.EnvSharedCredentials, v.Name == facts.EnvSharedConfigFile, v.Name == facts.EnvSharedProfileName:
			check.LeaveUnchecked("shared AWS config files", "a container names a profile or a config file, and credentials in it can come before the role")
		}
	}
	if check.hasUnseenEnv() {
		check.LeaveUnchecked("variables from envFrom", "Secrets and ConfigMaps are not read; a static key in one would come before the role")
	}
}

// hasUnseenEnv reports whether envFrom may give the container any variable at all.
func (check *containerCheck) hasUnseenEnv() bool {
	return slices.ContainsFunc(check.container.EnvFrom, func(from facts.EnvFrom) bool {
		source := check.ix.EnvSource(check.users.Key.Namespace, from.Ref)
		return source == nil || !source.KeysKnown
	})
}

// mayInherit reports whether envFrom may give the container this variable.
func (check *containerCheck) mayInherit(name string) bool {
	_, declared := check.container.Var(name)
	_, inherited := check.inherited(name)
	return !declared && (inherited || check.hasUnseenEnv())
}

// StaticKey reports whether a container is known to have an access key, and whether it may have one.
func StaticKey(ix *index.Index, users *index.ServiceAccountUsers, pod index.PodOrTemplate, name string) (certain, possible bool) {
	spec := pod.Spec()
	at := slices.IndexFunc(spec.Containers, func(c facts.Container) bool { return c.Name == name })
	if at < 0 {
		return false, false
	}
	check := newCheck(ix, users, pod, spec, &spec.Containers[at])
	variable, _ := check.staticKey()
	check.noteUnseenCredentials()
	return variable != "", len(check.Unchecked) > 0
}
