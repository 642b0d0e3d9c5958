package image

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
)

// HeadSize is how much of a file IsArchive needs.
const HeadSize = 4096

const (
	maxArchiveEntries = 20_000
	// maxHeldMetadata is what may be kept of an archive that cannot be read twice.
	maxHeldMetadata = 64 << 20
)

var archiveEntry = input.Pattern(`^(blobs(/sha256(/[0-9a-f]{64})?)?|oci-layout|(index|manifest)\.json|repositories|` +
	`(sha256:)?[0-9a-f]{64}([./].*)?)$`)

// IsArchive reports whether a file starts as a saved image does, plain or gzipped.
func IsArchive(head []byte) bool {
	if !bytes.HasPrefix(head, []byte("\x1f\x8b")) && !isTar(head) {
		return false
	}
	unpacked, err := unpack(bytes.NewReader(head))
	if err != nil {
		return false
	}
	defer func() { _ = unpacked.Close() }()
	archive := tar.NewReader(unpacked)
	first, err := archive.Next()
	if err == nil && path.Clean(first.Name) == "." {
		first, err = archive.Next()
	}
	return err == nil && archiveEntry().MatchString(path.Clean(first.Name))
}

func isTar(head []byte) bool { return len(head) > 262 && string(head[257:262]) == "ustar" }

// IsLayout reports whether a folder is an OCI image layout.
func IsLayout(folder string) bool {
	info, err := os.Stat(filepath.Join(folder, "oci-layout"))
	return err == nil && info.Mode().IsRegular()
}

// ReadLayout reads an OCI image layout, and nothing outside its folder.
func ReadLayout(ctx context.Context, folder string) ([]facts.Image, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	s := saved{cache: newLayerCache(), open: func(name string) opener {
		return func() (io.ReadCloser, error) {
			// Opening a named pipe would wait for ever.
			if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
				return nil, fs.ErrNotExist
			}
			return root.Open(name)
		}
	}}
	return s.read(ctx, folder)
}

// ReadArchive reads what `docker save` writes, or a tar of an OCI layout. The
// layers of a plain file are read in parallel, and those of a stream as they come.
func ReadArchive(ctx context.Context, r io.Reader, name string) ([]facts.Image, error) {
	a := archive{entries: map[string]opener{}, links: map[string]string{}, cache: newLayerCache()}
	var err error
	if file, ok := r.(*os.File); ok && isPlainTar(file) {
		err = a.index(file)
	} else {
		err = a.consume(ctx, r)
	}
	if err != nil {
		return nil, reasonError(gap(err))
	}
	for link, target := range a.links {
		a.entries[link], a.cache.layers[link] = a.entries[target], a.cache.entry(target)
	}
	s := saved{cache: a.cache, open: func(name string) opener {
		if open := a.entries[name]; open != nil {
			return open
		}
		return failing(fs.ErrNotExist)
	}}
	return s.read(ctx, name)
}

func failing(err error) opener { return func() (io.ReadCloser, error) { return nil, err } }

func isPlainTar(file *os.File) bool {
	head := make([]byte, 512)
	_, err := file.ReadAt(head, 0)
	return err == nil && isTar(head)
}

type archive struct {
	entries map[string]opener
	// links are how older Dockers save a layer that occurs twice.
	links map[string]string
	cache *layerCache
}

func (a *archive) walk(r io.Reader, visit func(name string, size int64, body io.Reader) error) error {
	entries := tar.NewReader(r)
	for range maxArchiveEntries {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch name := path.Clean(header.Name); {
		case len(name) > maxShownPath || len(header.Linkname) > maxShownPath:
		case header.Typeflag == tar.TypeSymlink:
			a.links[name] = path.Join(path.Dir(name), header.Linkname)
		case header.Typeflag == tar.TypeReg:
			if err := visit(name, header.Size, entries); err != nil {
				return err
			}
		}
	}
	return pastLimit(maxArchiveEntries, "files in an archive")
}

func (a *archive) index(file *os.File) error {
	return a.walk(file, func(name string, size int64, _ io.Reader) error {
		start, err := file.Seek(0, io.SeekCurrent)
		a.entries[name] = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, start, size)), nil }
		return err
	})
}

// consume reads every layer before it knows their order, since the manifest may come last.
func (a *archive) consume(ctx context.Context, r io.Reader) error {
	whole := &budget{ctx: ctx}
	unpacked, err := unpack(metered{r, whole, &whole.packed})
	if err != nil {
		return err
	}
	defer func() { _ = unpacked.Close() }()
	held := 0
	return a.walk(whole.charge(unpacked), func(name string, _ int64, entry io.Reader) error {
		body := bufio.NewReader(entry)
		if head, _ := body.Peek(512); isTar(head) || !bytes.HasPrefix(head, []byte("{")) && !bytes.HasPrefix(head, []byte("[")) {
			_, err := a.cache.read(ctx, blob{name, func() (io.ReadCloser, error) { return io.NopCloser(body), nil }})
			a.entries[name] = failing(cmp.Or(err, fs.ErrInvalid))
			return nil
		}
		text, err := readMetadata(body)
		if held += len(text); held > maxHeldMetadata {
			return pastLimit(maxHeldMetadata>>20, "MiB of metadata")
		}
		a.entries[name] = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(text)), err }
		return nil
	})
}
