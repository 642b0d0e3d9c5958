package image

import (
	"archive/zip"
	"bufio"
	"encoding/binary"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
	"github.com/irsactl/irsactl/internal/sdk"
)

func isJavaArchive(name string) bool {
	switch path.Ext(name) {
	case ".jar", ".war", ".ear", ".hpi", ".jpi", ".nar":
		return true
	}
	return false
}

var (
	jarName = input.Pattern(`^(?:com\.amazonaws[._-])?(aws-java-sdk-[a-z0-9]+)-(1\.[\d.]+)\.jar$|` +
		`^(?:software\.amazon\.awssdk[._-]([a-z0-9-]+)|(bundle))-(2\.\d\d+\.\d+)\.jar$|^client-java-([\d.]+)\.jar$`)
	pomName = input.Pattern(`^(?:.*/)?META-INF/maven/([\w.]+)/([\w.-]+)/pom\.properties$`)
)

// stsClasses show the module in a shaded jar that has lost its metadata.
var stsClasses = map[string]string{
	"StsClient.class":               "software.amazon.awssdk:sts",
	"AWSSecurityTokenService.class": "com.amazonaws:aws-java-sdk-sts",
}

// namedJar knows the jars whose name is enough, which spares reading a bundle of 500 MB.
func namedJar(name string) (facts.Package, bool) {
	switch m := jarName().FindStringSubmatch(path.Base(name)); {
	case m == nil:
		return facts.Package{}, false
	case m[1] != "":
		return facts.Package{Name: "com.amazonaws:" + m[1], Version: m[2]}, true
	case m[6] != "":
		return facts.Package{Name: "io.kubernetes:client-java", Version: m[6]}, true
	default:
		return facts.Package{Name: "software.amazon.awssdk:" + m[3] + m[4], Version: m[5]}, true
	}
}

func (s *scanner) readJava(name string, body io.Reader) ([]facts.Package, error) {
	if named, ok := namedJar(name); ok {
		named.Path = path.Dir(name)
		return []facts.Package{named}, nil
	}
	packages, err := s.readArchive(body, 0)
	packages = tidy(packages)
	// A module belongs with the jars beside it, and an application stands alone.
	if len(packages) == 1 {
		name = path.Dir(name)
	}
	for i := range packages {
		packages[i].Path = name
	}
	return packages, err
}

// The layout of a zip entry's header, after its signature.
const (
	entrySignature = "PK\x03\x04"
	entryHeader    = 26
	maxEntryName   = 512
)

// readArchive finds entries by their signatures, since the directory is at the
// end. So no class is inflated, and a nested jar that is only stored needs no work.
func (s *scanner) readArchive(archive io.Reader, depth int) ([]facts.Package, error) {
	if depth > MaxNesting {
		return nil, pastLimit(MaxNesting, "nested archives")
	}
	var packages []facts.Package
	for r := s.buffer(depth, archive); skipPast(r, entrySignature); {
		if len(packages) > MaxPackages {
			return nil, pastLimit(MaxPackages, "packages")
		}
		header, _ := r.Peek(entryHeader + maxEntryName)
		if len(header) < entryHeader {
			break
		}
		number := func(at int) int { return int(binary.LittleEndian.Uint16(header[at:])) }
		method, nameEnd, extra := uint16(number(4)), entryHeader+number(22), number(24) //nolint:gosec // It has 16 bits.
		if nameEnd > len(header) {
			continue
		}
		name := string(header[entryHeader:nameEnd])
		switch {
		case stsClasses[path.Base(name)] != "":
			packages = append(packages, facts.Package{Name: stsClasses[path.Base(name)]})
		case strings.HasSuffix(name, "/pom.properties"):
			if m := pomName().FindStringSubmatch(name); m != nil && sdk.Matters(m[1]+":"+m[2]) {
				_, _ = r.Discard(nameEnd + extra)
				packages = append(packages, facts.Package{Name: m[1] + ":" + m[2], Version: pomVersion(r, method)})
			}
		case isJavaArchive(name):
			if named, ok := namedJar(name); ok {
				packages = append(packages, named)
			} else if method == zip.Deflate {
				_, _ = r.Discard(nameEnd + extra)
				nested, err := s.readArchive(s.budget.charge(flate.NewReader(r)), depth+1)
				if err != nil {
					return nil, err
				}
				packages = append(packages, nested...)
			}
		}
	}
	return packages, s.budget.check()
}

func pomVersion(r *bufio.Reader, method uint16) string {
	const enough = 1024
	var text []byte
	// Whatever could be read may still have the version.
	if method == zip.Deflate {
		text, _ = io.ReadAll(io.LimitReader(flate.NewReader(r), enough))
	} else {
		text, _ = r.Peek(enough)
	}
	own, _, _ := strings.Cut(string(text), "PK")
	return field(own, "version=")
}
