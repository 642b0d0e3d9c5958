package files

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

const (
	snapshotMarker = "irsactlSnapshot"
	// SnapshotVersion rises when a field of facts.Snapshot goes or changes its
	// meaning. Each earlier version must then be migrated in (*contents).snapshot.
	SnapshotVersion = 1
)

type savedSnapshot struct {
	Version int            `json:"irsactlSnapshot"`
	Facts   facts.Snapshot `json:"facts"`
	file    string
}

func (c *contents) snapshot(doc document) error {
	saved := savedSnapshot{file: doc.start.file}
	if err := decode(doc.folded(snapshotMarker), snapshotMarker, &saved.Version); err != nil {
		return err
	}
	if saved.Version != SnapshotVersion {
		return hint.With(doc.start.fault(fmt.Sprintf("the snapshot has format version %d, and this irsactl reads version %d", saved.Version, SnapshotVersion)), "upgrade irsactl")
	}
	err := decode(doc.object["facts"], "facts", &saved.Facts)
	c.snapshots = append(c.snapshots, saved)
	return err
}

// WriteSnapshot saves the facts, less those that no verdict can depend on and
// that the reader of a ticket has no need to see. It changes s.
func WriteSnapshot(w io.Writer, s *facts.Snapshot) error {
	pruneLabels(s)
	pruneEnvSources(s)
	inUse := map[facts.RoleKey]bool{}
	for arn := range s.RolesInUse() {
		inUse[facts.KeyOfRole(arn)] = true
	}
	for i := range s.Roles {
		role := &s.Roles[i]
		forPods := strings.Contains(role.Trust, ":oidc-provider/") || strings.Contains(role.Trust, facts.PodIdentityService) || strings.Contains(role.Trust, `"*"`)
		// Other roles' policies can hold a third party's external id.
		if role.Trust != "" && role.ARN != "" && !forPods && !role.Planned && !inUse[facts.KeyOfRole(role.ARN)] {
			*role = facts.Role{ARN: role.ARN, Gap: facts.NotForPods, PriorTrustSize: facts.TrustSize(role.Trust), Origin: role.Origin}
		}
	}
	if err := json.MarshalWrite(w, savedSnapshot{Version: SnapshotVersion, Facts: *s}, json.Deterministic(true), jsontext.WithIndent(" "), jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

// pruneLabels keeps the labels that a selector tests or that the judge reads.
func pruneLabels(s *facts.Snapshot) {
	tested := map[string]bool{facts.AppNameLabel: true, facts.SkipWebhookLabel: true}
	for _, webhook := range s.Webhooks {
		for _, term := range slices.Concat(webhook.ObjectSelector, webhook.NamespaceSelector) {
			tested[term.Key] = true
		}
	}
	for _, profile := range s.FargateProfiles {
		for _, selector := range profile.Selectors {
			for key := range selector.Labels {
				if tested[key] = true; strings.ContainsAny(key, "*?") {
					return
				}
			}
		}
	}
	prune := func(labels map[string]string) {
		maps.DeleteFunc(labels, func(key, _ string) bool { return !tested[key] })
	}
	for i := range s.Pods {
		prune(s.Pods[i].Spec.Labels)
	}
	for i := range s.Workloads {
		prune(s.Workloads[i].Template.Labels)
	}
	for i := range s.Namespaces {
		prune(s.Namespaces[i].Labels)
	}
}

// pruneEnvSources keeps the Secrets and ConfigMaps that a container refers to.
func pruneEnvSources(s *facts.Snapshot) {
	referred := map[facts.Ref]bool{}
	note := func(spec *facts.PodSpec) {
		for _, c := range spec.Containers {
			for _, v := range c.Env {
				referred[v.From] = true
			}
			for _, from := range c.EnvFrom {
				referred[from.Ref] = true
			}
		}
	}
	for i := range s.Pods {
		note(&s.Pods[i].Spec)
	}
	for i := range s.Workloads {
		note(&s.Workloads[i].Template)
	}
	s.EnvSources = slices.DeleteFunc(s.EnvSources, func(e facts.EnvSource) bool { return !referred[facts.Ref{Kind: e.Kind, Name: e.Name}] })
}
