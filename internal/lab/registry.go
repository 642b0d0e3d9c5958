package lab

import (
	"archive/tar"
	"bytes"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// Layer maps the paths of a layer to their contents. Every file is executable.
type Layer map[string]string

// Tar returns the layer, not compressed.
func (l Layer) Tar(t testing.TB) []byte {
	t.Helper()
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, path := range slices.Sorted(maps.Keys(l)) {
		imageStep(t, archive.WriteHeader(&tar.Header{Name: path, Mode: 0o755, Size: int64(len(l[path]))}))
		_, err := io.WriteString(archive, l[path])
		imageStep(t, err)
	}
	imageStep(t, archive.Close())
	return out.Bytes()
}

func imageStep(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Image builds an image, lowest layer first.
func Image(t testing.TB, layers ...Layer) v1.Image {
	t.Helper()
	image := empty.Image
	for _, files := range layers {
		content := files.Tar(t)
		layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil })
		imageStep(t, err)
		image, err = mutate.AppendLayers(image, layer)
		imageStep(t, err)
	}
	return image
}

// SaveImage writes an image to a file, as `docker save` does.
func SaveImage(t testing.TB, file, tag string, layers ...Layer) {
	t.Helper()
	reference, err := name.NewTag(tag)
	imageStep(t, err)
	imageStep(t, tarball.WriteToFile(file, reference, Image(t, layers...)))
}

// Registry is a container registry in memory, on loopback.
type Registry struct {
	Host string
	// BlobReads counts the downloads of layers and configurations.
	BlobReads atomic.Int64
	t         testing.TB
	login     authn.Basic
}

// NewRegistry starts a registry, which asks for a login unless user is empty.
func NewRegistry(t testing.TB, user, password string) *Registry {
	t.Helper()
	r := &Registry{t: t, login: authn.Basic{Username: user, Password: password}}
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if u, p, _ := request.BasicAuth(); user != "" && (u != user || p != password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="lab"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if request.Method == http.MethodGet && strings.Contains(request.URL.Path, "/blobs/") {
			r.BlobReads.Add(1)
		}
		store.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	r.Host = server.Listener.Addr().String()
	return r
}

// Push stores an image under a name such as "app:1", and returns its whole name and its digest.
func (r *Registry) Push(tag string, layers ...Layer) (image, digest string) {
	r.t.Helper()
	built := Image(r.t, layers...)
	return r.push(tag, built, built.Digest)
}

// PushIndex stores an index with an image of one layer for each architecture.
func (r *Registry) PushIndex(tag string, architectures map[string]Layer) (image, digest string) {
	r.t.Helper()
	var index v1.ImageIndex = empty.Index
	for _, architecture := range slices.Sorted(maps.Keys(architectures)) {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: Image(r.t, architectures[architecture]), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}},
		})
	}
	return r.push(tag, index, index.Digest)
}

// PushWithArtifacts stores an index that has an attestation and a SOCI index, and then an index with the image.
func (r *Registry) PushWithArtifacts(tag string, layer Layer) (image, digest string) {
	r.t.Helper()
	entry := func(content mutate.Appendable, system, architecture, artifactType string) mutate.IndexAddendum {
		platform := &v1.Platform{OS: system, Architecture: architecture}
		return mutate.IndexAddendum{Add: content, Descriptor: v1.Descriptor{Platform: platform, ArtifactType: artifactType}}
	}
	const soci = "application/vnd.amazon.soci.index.v2+json"
	index := mutate.AppendManifests(empty.Index,
		entry(Image(r.t, Layer{"provenance": "{}"}), "unknown", "unknown", ""),
		entry(mutate.ConfigMediaType(Image(r.t, Layer{"contents": "{}"}), soci), "linux", "amd64", soci),
		entry(mutate.AppendManifests(empty.Index, entry(Image(r.t, layer), "linux", "amd64", "")), "linux", "amd64", ""))
	return r.push(tag, index, index.Digest)
}

func (r *Registry) push(tag string, content remote.Taggable, digest func() (v1.Hash, error)) (string, string) {
	r.t.Helper()
	reference, err := name.NewTag(r.Host + "/" + tag)
	imageStep(r.t, err)
	imageStep(r.t, remote.Push(reference, content, remote.WithAuth(&r.login)))
	hash, err := digest()
	imageStep(r.t, err)
	return reference.String(), hash.String()
}
