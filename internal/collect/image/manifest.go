package image

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// manifest is an image's manifest or an index of them.
type manifest struct {
	Manifests []descriptor `json:"manifests"`
	Config    descriptor   `json:"config"`
	Layers    []descriptor `json:"layers"`
}

type descriptor struct {
	MediaType    string            `json:"mediaType"`
	ArtifactType string            `json:"artifactType"`
	Digest       string            `json:"digest"`
	Annotations  map[string]string `json:"annotations"`
	Platform     struct {
		Architecture string `json:"architecture"`
		OS           string `json:"os"`
	} `json:"platform"`
}

// isArtifact marks what an index holds beside its images: attestations, signatures and SOCI indexes.
// An image's artifact type, if it has one, is that of its configuration.
func (d descriptor) isArtifact() bool {
	return d.Platform.OS == "unknown" || d.ArtifactType != "" && !types.MediaType(d.ArtifactType).IsConfig()
}

func isDigest(text string) bool { return text != "" && digestShape().FindString(text) == text }

func parseManifest(text []byte) (manifest, error) {
	var m manifest
	if err := json.Unmarshal(text, &m); err != nil {
		return m, err
	}
	isBad := func(d descriptor) bool { return !isDigest(d.Digest) }
	if slices.ContainsFunc(m.Manifests, isBad) || slices.ContainsFunc(m.Layers, isBad) || m.Config.Digest != "" && isBad(m.Config) {
		return m, reasonError("its manifest has a digest that is not SHA-256")
	}
	return m, nil
}

// blobs leaves out foreign layers: they hold Windows itself, and lie at addresses of the image's choosing.
func (m manifest) blobs(open func(digest string) opener) []blob {
	var blobs []blob
	for _, l := range m.Layers {
		if !strings.Contains(l.MediaType, "foreign") && !strings.Contains(l.MediaType, "nondistributable") {
			blobs = append(blobs, blob{l.Digest, open(l.Digest)})
		}
	}
	return blobs
}
