package kustomize

import (
	"encoding/json"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
)

// standIn is an empty ServiceAccount in place of one that a patch gives a role.
// The real build fails unless that object exists, so a remote resource must hold it.
type standIn struct {
	// file is the library's name for it, and patchFile the one that a report shows.
	name, file, patchFile string
}

// standInFor returns nil for a patch that gives no ServiceAccount a role.
func (l *loader) standInFor(patch document.Value) *standIn {
	metadata := patch.Get("metadata")
	name := metadata.Get("name").Text()
	if patch.Get("kind").Text() != facts.ServiceAccountKind || name == "" || metadata.Get("annotations", facts.RoleAnnotation).Text() == "" {
		return nil
	}
	var account struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name        string            `json:"name"`
			Namespace   string            `json:"namespace,omitempty"`
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
	}
	account.APIVersion, account.Kind = "v1", facts.ServiceAccountKind
	account.Metadata.Name, account.Metadata.Namespace = name, metadata.Get("namespace").Text()
	account.Metadata.Annotations = map[string]string{sourceAnnotation: l.addSource(patch)}
	text, err := json.Marshal(account)
	if err != nil {
		return nil
	}
	return &standIn{name: name, file: l.keep(text), patchFile: patch.File}
}

// addStandIns takes back each skipped patch that builds once its ServiceAccount is there.
func (b *build) addStandIns() {
	for _, k := range b.parts {
		for _, s := range k.steps {
			if s.standIn == nil || !b.skipped[s] || b.trials > maxTrials {
				continue
			}
			// The stand-in of an earlier patch may serve this one too.
			if b.skipped[s] = false; b.builds() {
				continue
			}
			holder := k.holderOf(s.standIn)
			if holder == nil {
				b.skipped[s] = true
				continue
			}
			before := b.standIns[holder]
			if b.standIns[holder] = append(before, s.standIn); !b.builds() {
				b.standIns[holder], b.skipped[s] = before, true
			}
		}
	}
}

// holderOf returns the kustomization whose remote resource has the object. It
// returns nil if the object's final name or namespace depends on a guess.
func (k *kustomization) holderOf(s *standIn) *kustomization {
	var holders []*kustomization
	isRenamed := false
	for _, part := range k.withParts() {
		if part.hasRemote {
			holders = append(holders, part)
		}
		if part == k {
			continue
		}
		prefix, suffix := part.safe.NamePrefix, part.safe.NameSuffix
		// A patch may use the name from before a prefix or from after it.
		if prefix != "" && strings.HasPrefix(s.name, prefix) || suffix != "" && strings.HasSuffix(s.name, suffix) {
			return nil
		}
		isRenamed = isRenamed || prefix+suffix+part.safe.Namespace != ""
	}
	if len(holders) == 0 || len(holders) > 1 && isRenamed {
		return nil
	}
	return holders[0]
}
