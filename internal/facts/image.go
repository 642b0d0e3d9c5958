package facts

// Image is what was found in a container image.
type Image struct {
	// Names are the references by which a container may name it: tags, and REPOSITORY@DIGEST.
	Names []string `json:"names,omitempty"`
	// Digests are those of its manifest, its index and its configuration, any of which a pod's status may give.
	Digests  []string  `json:"digests,omitempty"`
	Packages []Package `json:"packages,omitempty"`
	// Gap says why it could not be read.
	Gap    string `json:"gap,omitempty"`
	Origin Origin `json:"origin,omitzero"`
}

// Package is an AWS SDK's module or a Kubernetes client, under the name that its ecosystem gives it.
type Package struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// Path is the program or the folder that it belongs to, within the image.
	Path string `json:"path,omitempty"`
}

// ImageRef names the image that a container runs, or would. Digest is the running one,
// or a whole imageID, and Architecture is the node's; either may be empty.
type ImageRef struct{ Name, Digest, Architecture string }
