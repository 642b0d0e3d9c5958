// Package admission predicts what the pod identity webhook does to a pod.
package admission

import (
	"cmp"
	"encoding/csv"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// Token says where the webhook puts one mechanism's token.
type Token struct {
	Volume, Mount, File, Audience string
}

// Path is the token's place in a container.
func (t Token) Path() string { return path.Join(t.Mount, t.File) }

// Webhook holds the webhook's own flags.
type Webhook struct {
	IRSA, PodIdentity Token
	AgentURI          string
	Region            string
	RegionalSTS       bool
	Seconds           int64
}

// Default is the webhook as it is unless its flags say otherwise.
var Default = Webhook{
	IRSA:        Token{"aws-iam-token", "/var/run/secrets/eks.amazonaws.com/serviceaccount", "token", facts.STSAudience},
	PodIdentity: Token{"eks-pod-identity-token", "/var/run/secrets/pods.eks.amazonaws.com/serviceaccount", "eks-pod-identity-token", facts.PodIdentityService},
	AgentURI:    "http://169.254.170.23/v1/credentials",
	Seconds:     86400,
}

const shortestSeconds = 600

// Admit returns the pod as the webhook would leave it, given the annotations of
// its ServiceAccount and whether that has a Pod Identity association.
func (w Webhook) Admit(pod facts.PodSpec, annotations map[string]string, associated bool) facts.PodSpec {
	token, role := w.IRSA, annotations[facts.RoleAnnotation]
	if audience, set := annotations[facts.AudienceAnnotation]; set {
		token.Audience = audience
	}
	pair := [2]facts.EnvVar{{Name: facts.EnvRoleARN, Value: role}, {Name: facts.EnvWebIdentityToken}}
	switch {
	case associated:
		token = w.PodIdentity
		pair = [2]facts.EnvVar{{Name: facts.EnvContainerURI, Value: w.AgentURI}, {Name: facts.EnvContainerToken}}
	case role == "":
		return pod
	}
	pair[1].Value = token.Path()
	if pod.WindowsSelector {
		pair[1].Value = "C:" + strings.ReplaceAll(token.Path(), "/", `\`)
	}
	if regional, err := strconv.ParseBool(annotations[facts.RegionalSTSAnnotation]); err == nil {
		w.RegionalSTS = regional
	}

	skipped := SkippedContainers(&pod)
	pod.Containers = slices.Clone(pod.Containers)
	for i := range pod.Containers {
		if !slices.Contains(skipped, pod.Containers[i].Name) {
			w.inject(&pod.Containers[i], pair, token)
		}
	}
	if !slices.ContainsFunc(pod.Volumes, func(v facts.Volume) bool { return v.Name == token.Volume }) {
		seconds := cmp.Or(expiration(pod.Annotations), expiration(annotations), w.Seconds)
		volume := facts.Volume{Name: token.Volume, Tokens: []facts.Projection{{Path: token.File, Audience: token.Audience, Seconds: seconds}}}
		pod.Volumes = append([]facts.Volume{volume}, pod.Volumes...)
	}
	return pod
}

func (w Webhook) inject(c *facts.Container, pair [2]facts.EnvVar, token Token) {
	sets := func(names ...string) bool {
		return slices.ContainsFunc(c.Env, func(v facts.EnvVar) bool { return slices.Contains(names, v.Name) })
	}
	// One variable of the pair is enough for the webhook to add neither.
	hasPair, hasRegion, hasSTS := sets(pair[0].Name, pair[1].Name), sets(facts.EnvRegion, facts.EnvDefaultRegion), sets(facts.EnvRegionalSTS)
	if hasPair && hasRegion && hasSTS {
		return
	}
	c.Env, c.Mounts = slices.Clip(c.Env), slices.Clip(c.Mounts)
	if !hasSTS && w.RegionalSTS {
		c.Env = append(c.Env, facts.EnvVar{Name: facts.EnvRegionalSTS, Value: "regional"})
	}
	if !hasRegion && w.Region != "" {
		c.Env = append(c.Env, facts.EnvVar{Name: facts.EnvDefaultRegion, Value: w.Region}, facts.EnvVar{Name: facts.EnvRegion, Value: w.Region})
	}
	if !hasPair {
		c.Env = append(c.Env, pair[:]...)
	}
	if !slices.ContainsFunc(c.Mounts, func(m facts.Mount) bool { return m.Volume == token.Volume }) {
		c.Mounts = append(c.Mounts, facts.Mount{Volume: token.Volume, Path: token.Mount})
	}
}

func expiration(annotations map[string]string) int64 {
	seconds, err := strconv.ParseInt(annotations[facts.ExpirationAnnotation], 10, 64)
	if err != nil {
		return 0
	}
	return max(seconds, shortestSeconds)
}

// SkippedContainers returns the containers that the pod asks the webhook to
// leave alone. Names are not trimmed, and a list that does not parse skips none.
func SkippedContainers(pod *facts.PodSpec) []string {
	list := pod.Annotations[facts.SkipContainersAnnotation]
	if list == "" {
		return nil
	}
	names, err := csv.NewReader(strings.NewReader(list)).Read()
	if err != nil {
		return nil
	}
	return names
}

// Unmet returns the first term of a selector that the labels fail, if any.
func Unmet(selector []facts.Requirement, labels map[string]string) (facts.Requirement, bool) {
	for _, term := range selector {
		value, present := labels[term.Key]
		listed := present && slices.Contains(term.Values, value)
		if term.Operator == "In" && !listed || term.Operator == "NotIn" && listed ||
			term.Operator == "Exists" && !present || term.Operator == "DoesNotExist" && present {
			return term, true
		}
	}
	return facts.Requirement{}, false
}
