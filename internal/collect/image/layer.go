package image

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"hash/maphash"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// layer is what one layer adds to an image and hides in those below. It serves every image that shares it.
type layer struct {
	files map[string]file
	// hides holds sorted hashes, since a layer may have a million paths.
	hides []uint64
}

// file is one that holds packages, or is past a limit.
type file struct {
	packages []facts.Package
	err      error
}

// reach is what a path hides in the layers below.
type reach uint64

const (
	itself reach = iota
	contents
)

var pathSeed = maphash.MakeSeed()

func hidden(name string, r reach) uint64 { return maphash.String(pathSeed, name) + uint64(r) }

func (l *layer) covers(name string) bool {
	_, found := slices.BinarySearch(l.hides, hidden(name, itself))
	for !found && name != "/" {
		name = path.Dir(name)
		_, found = slices.BinarySearch(l.hides, hidden(name, contents))
	}
	return found
}

// scanner reads the files of one layer in turn.
type scanner struct {
	layer
	budget budget
	// buffers has one reader for each depth of nesting.
	buffers  [MaxNesting + 1]*bufio.Reader
	packages int
}

func (s *scanner) buffer(depth int, r io.Reader) *bufio.Reader {
	if s.buffers[depth] == nil {
		s.buffers[depth] = bufio.NewReaderSize(nil, bufferSize)
	}
	s.buffers[depth].Reset(r)
	return s.buffers[depth]
}

func readLayer(ctx context.Context, blob io.Reader) (*layer, error) {
	s := &scanner{layer: layer{files: map[string]file{}}, budget: budget{ctx: ctx}}
	unpacked, err := unpack(metered{blob, &s.budget, &s.budget.packed})
	if err != nil {
		return nil, err
	}
	defer func() { _ = unpacked.Close() }()
	stream := s.budget.charge(unpacked)
	archive := tar.NewReader(stream)
	for count := 0; ; count++ {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			slices.Sort(s.hides)
			// Checksums are verified only at the very end.
			_, err = io.Copy(io.Discard, stream)
			return &layer{s.files, s.hides}, err
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return nil, err
		case count >= MaxLayerFiles:
			return nil, pastLimit(MaxLayerFiles, "files in a layer")
		}
		s.add(header, archive)
		if s.packages > MaxPackages {
			return nil, pastLimit(MaxPackages, "packages")
		}
	}
}

// maxPath is Linux's PATH_MAX.
const maxPath = 4096

func (s *scanner) add(header *tar.Header, body io.Reader) {
	name := path.Clean("/" + header.Name)
	base := path.Base(name)
	if len(name) > maxPath {
		return
	}
	if base == ".wh..wh..opq" {
		s.hides = append(s.hides, hidden(path.Dir(name), contents))
		return
	}
	if deleted, isWhiteout := strings.CutPrefix(base, ".wh."); isWhiteout {
		name = path.Join(path.Dir(name), deleted)
		s.hides = append(s.hides, hidden(name, itself), hidden(name, contents))
		return
	}
	s.hides = append(s.hides, hidden(name, itself))
	if header.Typeflag != tar.TypeDir {
		s.hides = append(s.hides, hidden(name, contents))
	}
	var found file
	switch header.Typeflag {
	case tar.TypeLink:
		found = s.files[path.Clean("/"+header.Linkname)]
	case tar.TypeReg:
		// A sparse file is far larger than what the layer holds of it.
		if header.Size > MaxLayerBytes {
			found.err = pastLimit(MaxLayerBytes>>30, "GiB in a layer")
			break
		}
		if header.PAXRecords["GNU.sparse.major"] != "" || header.PAXRecords["GNU.sparse.size"] != "" {
			body = s.budget.charge(body)
		}
		found.packages, found.err = s.readFile(name, header, body)
	}
	delete(s.files, name)
	if len(found.packages) > 0 || found.err != nil {
		s.files[name] = found
		s.packages += max(1, len(found.packages))
	}
}

// readFile goes by the name where it can, since most files need not be looked at.
func (s *scanner) readFile(name string, header *tar.Header, body io.Reader) ([]facts.Package, error) {
	base := path.Base(name)
	switch {
	case base == "METADATA", base == "PKG-INFO", strings.HasSuffix(base, ".egg-info"):
		return readPython(name, body), nil
	case base == "package.json":
		return readNode(name, body)
	case strings.HasSuffix(base, ".zip"):
		return yarnPackage(name), nil
	case strings.HasSuffix(base, ".gemspec"):
		return rubyGem(name), nil
	case strings.HasSuffix(base, ".deps.json"):
		return readDotNetDependencies(name, body)
	case strings.HasSuffix(base, ".dll"):
		return readAssembly(name, body)
	case isJavaArchive(base):
		return s.readJava(name, body)
	case base == "aws" && cliFolder().MatchString(name):
		return bundledCLI(name), nil
	case header.Mode&0o111 != 0, strings.HasSuffix(base, ".exe"):
		return readGo(name, s.buffer(0, body)), nil
	}
	return nil, nil
}
