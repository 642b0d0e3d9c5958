package tfsource

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/given"
	"github.com/irsactl/irsactl/internal/input"
)

// The sorts of file that are, or look like, a binary plan.
var (
	BinaryPlan = document.Cause{
		What: "binary plan", Is: "is a binary Terraform plan, which is read only together with its JSON",
		Remedy: "run terraform show -json FILE > plan.json, and give both: -f plan.json -f FILE",
	}
	EncryptedPlan = document.Cause{
		What: "encrypted plan", Is: "is a plan or a state that OpenTofu has encrypted",
		Remedy: "run tofu show -json FILE > plan.json, and give the source as a folder: -f plan.json -f FOLDER",
	}
	OtherZip   = document.Cause{What: "zip file", Is: "is a zip file, and not a Terraform plan", Remedy: "unpack it, and give the folder"}
	CutOffPlan = document.Cause{
		What: "cut-off plan", Is: "is a binary plan or another zip file, and is cut off or damaged",
		Remedy: "save it again, and copy it as a binary file", Damaged: true,
	}
)

const (
	sourcePrefix = "tfconfig/m-"
	manifestName = "tfconfig/modules.json"
	// maxIndex bounds the zip's list of entries, which is read before they can be counted.
	maxIndex = 16 << 20
)

// IsZip reports whether a file starts as a binary plan does.
func IsZip(head []byte) bool { return bytes.HasPrefix(head, []byte("PK\x03\x04")) }

// CheckArchive returns an error that says why a zip file is no binary plan that can be read.
func CheckArchive(file *os.File, name string) error {
	_, err := sourceEntries(file, name)
	return err
}

// meteredFile fails once more than a number of bytes have been read.
type meteredFile struct {
	io.ReaderAt
	left int
}

var errTooManyEntries = errors.New("too many entries")

func (m *meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	if m.left -= len(p); m.left < 0 {
		return 0, errTooManyEntries
	}
	return m.ReaderAt.ReadAt(p, offset)
}

// sourceEntries lists tfconfig/. The other entries hold the state and the values, and are never opened.
func sourceEntries(file *os.File, name string) ([]*zip.File, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, input.Unreadable(name, err)
	}
	metered := &meteredFile{file, maxIndex}
	index, err := zip.NewReader(metered, info.Size())
	switch {
	case errors.Is(err, errTooManyEntries), err == nil && len(index.File) > MaxFiles:
		return nil, fmt.Errorf("%s has more entries than the limit of %d", name, MaxFiles)
	case err != nil:
		return nil, document.Unusable(document.Value{File: name}, CutOffPlan)
	case !slices.ContainsFunc(index.File, func(entry *zip.File) bool { return entry.Name == manifestName }):
		return nil, document.Unusable(document.Value{File: name}, OtherZip)
	}
	metered.left = 2 * MaxSource
	return slices.DeleteFunc(index.File, func(entry *zip.File) bool {
		return entry.Name != manifestName && !strings.HasPrefix(entry.Name, sourcePrefix)
	}), nil
}

// archive is the source in a binary plan.
type archive struct {
	name string
	// written is when Terraform saved it, by the zip's own record, which no copy or checkout changes.
	written time.Time
	// dirs and files are by the module's key. The files have their bare names.
	dirs  map[string]string
	files map[string][]File
}

func readArchive(files *given.Files, name string) (*archive, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	entries, err := sourceEntries(file, name)
	if err != nil {
		return nil, err
	}
	a := &archive{name: name, files: map[string][]File{}}
	var total uint64
	for _, entry := range entries {
		if entry.UncompressedSize64 > MaxFile {
			return nil, input.TooLarge(fmt.Sprintf("%q in %s", entry.Name, name), MaxFile)
		}
		if total += entry.UncompressedSize64; total > MaxSource {
			return nil, input.TooLarge("the source in "+name, MaxSource)
		}
	}
	for _, entry := range entries {
		if err := a.add(entry); err != nil {
			return nil, document.Unusable(document.Value{File: name}, CutOffPlan)
		}
	}
	return a, nil
}

func (a *archive) add(entry *zip.File) error {
	packed, err := entry.Open()
	if err != nil {
		return err
	}
	defer func() { _ = packed.Close() }()
	text, err := input.ReadAll(packed, entry.Name, MaxFile)
	if err != nil {
		return err
	}
	if entry.Name == manifestName {
		// Without an extra field, a zip's times have no zone.
		if len(entry.Extra) > 0 {
			a.written = entry.Modified
		}
		a.dirs, err = moduleDirs(text)
		return err
	}
	if key, name, _ := strings.Cut(strings.TrimPrefix(entry.Name, sourcePrefix), "/"); IsSourceName(name) {
		a.files[key] = append(a.files[key], File{Name: path.Base(name), Text: text})
	}
	return nil
}
