package image

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
)

// MaxSavedImages counts the manifests and indexes of one archive or layout.
const MaxSavedImages = 1000

// saved is an archive or a folder of images.
type saved struct {
	open    func(name string) opener
	cache   *layerCache
	images  []facts.Image
	visited int
}

var referenceShape = input.Pattern(`^[\w][\w./:@-]{0,400}$`)

func blobPath(digest string) string { return "blobs/" + strings.Replace(digest, ":", "/", 1) }

func (s *saved) metadata(name string) ([]byte, error) {
	body, err := s.open(name)()
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return readMetadata(body)
}

// read takes both lists, since Docker writes both: only the index has every digest, and only manifest.json every tag.
func (s *saved) read(ctx context.Context, file string) ([]facts.Image, error) {
	err := s.readManifest(ctx, "index.json", nil, nil)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = s.readDockerList(ctx)
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, reasonError(gap(err))
	case len(s.images) == 0:
		return nil, reasonError("it lists no image, or is cut off")
	}
	for i := range s.images {
		image := &s.images[i]
		image.Origin.File = file
		image.Names = slices.DeleteFunc(image.Names, func(name string) bool { return !referenceShape().MatchString(name) })
		image.Names = slices.Compact(slices.Sorted(slices.Values(image.Names)))
	}
	return s.images, nil
}

func (s *saved) readManifest(ctx context.Context, file string, names, digests []string) error {
	if s.visited++; s.visited > MaxSavedImages {
		return pastLimit(MaxSavedImages, "images")
	}
	text, err := s.metadata(file)
	if err != nil {
		return err
	}
	m, err := parseManifest(text)
	if err != nil {
		return err
	}
	if m.Config.Digest != "" {
		blobs := m.blobs(func(digest string) opener { return s.open(blobPath(digest)) })
		for i := range blobs {
			blobs[i].key = blobPath(blobs[i].key)
		}
		s.add(ctx, facts.Image{Names: slices.Clone(names), Digests: slices.Concat(digests, []string{m.Config.Digest})}, blobs)
		return nil
	}
	for _, child := range slices.DeleteFunc(m.Manifests, descriptor.isArtifact) {
		err := s.readManifest(ctx, blobPath(child.Digest), slices.Concat(names, namesOf(child)), slices.Concat(digests, []string{child.Digest}))
		// An index lists every platform, and usually only one was saved.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func namesOf(d descriptor) []string {
	var names []string
	for _, key := range []string{"io.containerd.image.name", "org.opencontainers.image.ref.name"} {
		// The second is often a bare tag, which names no image.
		if name := d.Annotations[key]; strings.ContainsAny(name, ":/") {
			names = append(names, name, repositoryOf(name)+"@"+d.Digest)
		}
	}
	return names
}

func (s *saved) readDockerList(ctx context.Context) error {
	text, err := s.metadata("manifest.json")
	if err != nil {
		return err
	}
	var list []struct {
		Config           string
		RepoTags, Layers []string
	}
	if err := json.Unmarshal(text, &list); err != nil {
		return err
	}
	if len(list) > MaxSavedImages {
		return pastLimit(MaxSavedImages, "images")
	}
	for _, entry := range list {
		image := facts.Image{Names: entry.RepoTags}
		config := "sha256:" + strings.TrimPrefix(strings.TrimSuffix(path.Base(entry.Config), ".json"), "sha256:")
		if at := slices.IndexFunc(s.images, func(i facts.Image) bool { return slices.Contains(i.Digests, config) }); at >= 0 {
			s.images[at].Names = append(s.images[at].Names, entry.RepoTags...)
			continue
		}
		if isDigest(config) {
			image.Digests = []string{config}
		}
		var blobs []blob
		for _, name := range entry.Layers {
			blobs = append(blobs, blob{path.Clean(name), s.open(path.Clean(name))})
		}
		s.add(ctx, image, blobs)
	}
	return nil
}

func (s *saved) add(ctx context.Context, image facts.Image, blobs []blob) {
	var err error
	if image.Packages, err = s.cache.packages(ctx, blobs); err != nil {
		image.Gap = gap(err)
	}
	s.images = append(s.images, image)
}
