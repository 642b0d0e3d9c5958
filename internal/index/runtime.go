package index

import (
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
)

// HasEvidence reports whether something was recorded about an object.
func (ix *Index) HasEvidence(object facts.Reference) bool {
	if ix.witnesses == nil {
		ix.witnesses = map[facts.Reference]bool{}
		for i := range ix.Evidence {
			ix.witnesses[ix.Evidence[i].About()] = true
		}
	}
	return ix.witnesses[object]
}

// Witnesses returns those of the pods about which something was recorded.
func (ix *Index) Witnesses(pods ...PodOrTemplate) []facts.Reference {
	var found []facts.Reference
	for _, pod := range pods {
		if pod.Pod == nil {
			continue
		}
		if object := (facts.Reference{Namespace: pod.Pod.Namespace, Ref: facts.Ref{Kind: facts.PodKind, Name: pod.Pod.Name}}); ix.HasEvidence(object) {
			found = append(found, object)
		}
	}
	return found
}

// ImageOf returns the image that a container runs, or nil. A digest decides where both have one.
func (ix *Index) ImageOf(c *facts.Container) *facts.Image {
	if ix.images == nil {
		ix.images = map[string]*facts.Image{}
		for i := range ix.Images {
			for _, key := range slices.Concat(ix.Images[i].Names, ix.Images[i].Digests) {
				if known := ix.images[key]; known == nil || known.Gap != "" {
					ix.images[key] = &ix.Images[i]
				}
			}
		}
	}
	if image := ix.images[c.Digest]; image != nil && c.Digest != "" {
		return image
	}
	return ix.images[c.Image]
}

// StaleWebhook returns the webhook if its caBundle lacks the EKS cluster's active CA, or nil.
func (ix *Index) StaleWebhook() *facts.Webhook {
	if ix.Cluster.CA == "" || len(ix.Webhooks) != 1 || ix.Cluster.OutsideEKS() {
		return nil
	}
	if webhook := &ix.Webhooks[0]; len(webhook.CA) > 0 && !slices.Contains(webhook.CA, ix.Cluster.CA) {
		return webhook
	}
	return nil
}
