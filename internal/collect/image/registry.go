// Package image finds the AWS SDKs and Kubernetes clients in container images.
// It streams each layer once, and writes nothing to disk.
package image

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
	"github.com/irsactl/irsactl/internal/parallel"
)

// Options are the optional parts of Read.
type Options struct {
	// Progress is told of each image as it is begun, one call at a time.
	Progress func(string)
	// ECR logs in to a private ECR registry. Its error is shown.
	ECR func(ctx context.Context, account, region string) (user, password string, err error)
}

var digestShape = input.Pattern(`sha256:[0-9a-f]{64}$`)

// Read returns one image for each distinct one that is wanted, in order. One that cannot be read has a Gap.
func Read(ctx context.Context, wanted []facts.ImageRef, options Options) []facts.Image {
	var distinct []facts.ImageRef
	seen := map[facts.ImageRef]bool{}
	for _, w := range wanted {
		if w.Digest = digestShape().FindString(w.Digest); !seen[w] {
			seen[w], distinct = true, append(distinct, w)
		}
	}
	logins := &keychain{ctx: ctx, ecr: options.ECR, logins: map[string]authn.Authenticator{}}
	puller, unusable := remote.NewPuller(remote.WithAuthFromKeychain(logins), remote.WithUserAgent("irsactl"))
	r := registries{puller, newLayerCache()}
	images := make([]facts.Image, len(distinct))
	var progress sync.Mutex
	begun := 0
	parallel.Each(distinct, width, func(i int, w facts.ImageRef) {
		if options.Progress != nil {
			progress.Lock()
			begun++
			options.Progress(fmt.Sprintf("reading image %d of %d: %s", begun, len(distinct), notInName().ReplaceAllString(w.Name, "_")))
			progress.Unlock()
		}
		image := facts.Image{Names: []string{w.Name}, Origin: facts.Origin{Call: "pull image"}}
		if w.Digest != "" {
			image.Digests = []string{w.Digest}
		}
		err := unusable
		if err == nil {
			err = r.read(ctx, w, &image)
		}
		if err != nil {
			image.Gap = gap(err)
		}
		images[i] = image
	})
	return images
}

var notInName = input.Pattern(`[^\w./:@-]`)

type registries struct {
	puller *remote.Puller
	cache  *layerCache
}

func (r registries) read(ctx context.Context, w facts.ImageRef, image *facts.Image) error {
	named, err := name.ParseReference(w.Name)
	if err != nil {
		return reasonError("its name is not a valid reference")
	}
	repository, reference := named.Context(), named
	if w.Digest != "" {
		reference = repository.Digest(w.Digest)
	}
	top, err := r.puller.Get(ctx, reference)
	byTag := err != nil && w.Digest != "" && isNotFound(err)
	if byTag {
		// Some runtimes give the configuration's digest, by which nothing can be pulled.
		top, err = r.puller.Get(ctx, named)
	}
	if err != nil {
		return err
	}
	chosen := top
	for depth := 0; chosen.MediaType.IsIndex() && depth < MaxNesting; depth++ {
		if chosen, err = r.platform(ctx, repository, chosen, w.Architecture); err != nil {
			return err
		}
	}
	manifest, err := parseManifest(chosen.Manifest)
	if err != nil || manifest.Config.Digest == "" {
		return reasonError("its manifest is not that of a container image")
	}
	digests := slices.Compact([]string{top.Digest.String(), chosen.Digest.String(), manifest.Config.Digest})
	if byTag && !slices.Contains(digests, w.Digest) {
		return reasonError("the registry no longer has the digest that is running")
	}
	image.Digests = digests
	image.Names = slices.Compact(append(image.Names, repositoryOf(w.Name)+"@"+top.Digest.String()))
	blobs := manifest.blobs(func(digest string) opener {
		return func() (io.ReadCloser, error) {
			layer, err := r.puller.Layer(ctx, repository.Digest(digest))
			if err != nil {
				return nil, err
			}
			return layer.Compressed()
		}
	})
	image.Packages, err = r.cache.packages(ctx, blobs)
	return err
}

// repositoryOf keeps the spelling of the reference, so that a container's own matches.
func repositoryOf(reference string) string {
	reference, _, _ = strings.Cut(reference, "@")
	if colon := strings.LastIndexByte(reference, ':'); colon > strings.LastIndexByte(reference, '/') {
		return reference[:colon]
	}
	return reference
}

// platform picks from an index. With no node to go by, amd64 or else the first will do.
func (r registries) platform(ctx context.Context, repository name.Repository, index *remote.Descriptor, architecture string) (
	*remote.Descriptor, error,
) {
	parsed, err := parseManifest(index.Manifest)
	if err != nil {
		return nil, err
	}
	images := slices.DeleteFunc(parsed.Manifests, descriptor.isArtifact)
	fits := func(d descriptor) bool { return d.Platform.Architecture == cmp.Or(architecture, "amd64") }
	at := slices.IndexFunc(images, func(d descriptor) bool { return fits(d) && d.Platform.OS == "linux" })
	if at < 0 {
		at = slices.IndexFunc(images, func(d descriptor) bool { return fits(d) || architecture == "" || d.Platform.Architecture == "" })
	}
	if at < 0 {
		return nil, reasonError("it is not built for the node's architecture")
	}
	return r.puller.Get(ctx, repository.Digest(images[at].Digest))
}
