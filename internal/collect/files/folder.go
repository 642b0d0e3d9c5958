package files

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/cloudformation"
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/image"
	"github.com/irsactl/irsactl/internal/collect/tfsource"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/input"
)

// maxSample is how much of a file in a folder is searched for signs of what it is.
const maxSample = 4 << 20

// folderReading is the walk of one folder.
type folderReading struct {
	*Set
	// sample is the start of the file in hand.
	sample bytes.Buffer
	// firstUnusable explains a folder in which nothing could be read.
	firstUnusable error
	root          string
	// hasInput is whether a file was read, and hasSource whether one may be part of another document.
	hasInput, hasSource bool
	// hasChart is whether a chart's templates bear on an identity, which the report then says.
	hasChart bool
	// templates are read last, unless a document turns out to fill them in.
	templates []string
}

func (s *Set) readFolder(root string) error {
	before, folder := s.recognised, &folderReading{Set: s, root: root}
	var paths []string
	// The final separator makes the walk follow a root that is a symbolic link.
	err := filepath.WalkDir(filepath.Clean(root)+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		isRoot := filepath.Clean(path) == filepath.Clean(root)
		switch {
		case err != nil && isRoot:
			return input.Unreadable(path, err)
		case err != nil:
			folder.cannotOpen(path, err)
			return nil
		case !isRoot && isHidden(entry.Name()):
			if entry.IsDir() {
				return filepath.SkipDir
			}
			s.skipFile()
			return nil
		case entry.IsDir() && image.IsLayout(path):
			return cmp.Or(s.readImageLayout(path), filepath.SkipDir)
		case entry.IsDir() && !isRoot && isChartPart(path):
			return cmp.Or(folder.noteChartPart(path), filepath.SkipDir)
		case entry.IsDir():
			return nil
		case s.isBuilt(path):
			folder.hasInput = true
			return nil
		}
		s.walked[path] = s.walked[path] || !s.roots[path]
		paths = append(paths, path)
		return nil
	})
	if err == nil {
		err = folder.readEntries(paths)
	}
	folder.hasInput, folder.sample = folder.hasInput || s.recognised > before, bytes.Buffer{}
	s.folders = append(s.folders, folder)
	return err
}

func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || name == "node_modules" || cloudformation.IsAssetFolder(name)
}

// finish reads the files that waited, and refuses a folder that gave nothing.
func (f *folderReading) finish() error {
	before := f.recognised
	for _, path := range f.templates {
		if f.given.IsUsed(path) {
			f.hasSource = true
			f.skipFile()
		} else if err := f.takeSample(path); err != nil {
			f.cannotOpen(path, err)
		} else if err := f.readSampled(path); err != nil {
			return err
		}
	}
	switch {
	case f.hasInput, f.hasChart, f.recognised > before, f.hasSource && len(f.waiting) > 0:
		return nil
	case f.firstUnusable != nil:
		return f.firstUnusable
	}
	return hint.With(fmt.Errorf("the folder %s has no file that irsactl reads", f.root), readable())
}

func (f *folderReading) readEntry(path string) error {
	extension := strings.ToLower(filepath.Ext(path))
	isData, isSource := HasDataExtension(path) || extension == "", slices.Contains(sourceExtensions, extension)
	info, err := os.Stat(path)
	switch {
	case err != nil && HasDataExtension(path):
		f.cannotOpen(path, err)
		return nil
	case err == nil && info.IsDir():
		f.noteLink(path)
		return nil
	case err == nil && info.Mode().IsRegular() && isImageInFolder(path):
		return f.readFile(path)
	// Any other packed file is a backup.
	case err == nil && info.Mode().IsRegular() && isPackedJSON(path) && strings.Contains(filepath.Base(path), "_CloudTrail_"):
		return f.readTrailFile(path)
	case err == nil && info.Mode().IsRegular() && f.isBinaryPlan(path):
		f.setAside(path, tfsource.BinaryPlan)
		f.leaveUnread(path, facts.Unread{What: tfsource.BinaryPlan.What, Why: tfsource.BinaryPlan.Remedy, NamesIdentity: true})
		return nil
	// Documents, programs and backups hold examples and old versions, not facts.
	case err != nil, !info.Mode().IsRegular(), !isData && !isSource:
		f.skipFile()
		return nil //nolint:nilerr // A dangling link that is not named like data is unrelated.
	}
	if err := f.takeSample(path); err != nil {
		f.cannotOpen(path, err)
		return nil
	}
	switch sample := f.sample.Bytes(); {
	case tfsource.IsSourceName(path):
		f.setAside(path, tfsource.SourceFile)
		return f.notRead(path, document.Unusable(document.Value{File: path}, tfsource.SourceFile))
	case (isData || slices.Contains(cloudformation.Extensions, extension)) && cloudformation.Resembles(sample):
		if err := f.readFile(path); err != nil {
			return f.notRead(path, err)
		}
		return nil
	case isSource:
		f.hasSource = true
		return f.notRead(path, document.UnusableError{})
	case tfsource.IsZip(sample):
		return f.notRead(path, f.checkArchive(path))
	case len(sample) < maxSample && mayBeTemplate(sample):
		f.templates = append(f.templates, path)
		return nil
	}
	return f.readSampled(path)
}

func (f *folderReading) setAside(path string, cause document.Cause) {
	f.given.Aside[cause] = append(f.given.Aside[cause], path)
	f.hasSource = true
	f.firstUnusable = cmp.Or(f.firstUnusable, document.Unusable(document.Value{File: path}, cause))
}

// isBinaryPlan goes by the content, since -out takes any name.
func (f *folderReading) isBinaryPlan(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return isZip(file) && f.checkArchive(path) == nil
}

func (f *folderReading) checkArchive(path string) error {
	file, err := f.given.Open(path)
	if err != nil {
		return document.Unusable(document.Value{File: path}, tfsource.BinaryPlan)
	}
	defer func() { _ = file.Close() }()
	return tfsource.CheckArchive(file, path)
}

// readSampled reads the file whose sample is in hand.
func (f *folderReading) readSampled(path string) error {
	var err error
	switch sample := f.sample.Bytes(); {
	case len(sample) > smallFile && !hasFormatKeys(sample) && !hasKeys(sample, commonKeys) && !isValuesWithBinding(path, sample):
		return f.notRead(path, document.UnusableError{})
	case len(sample) < maxSample:
		err = f.readStream(bytes.NewReader(sample), path, document.NoLimit)
	default:
		err = f.readFile(path)
	}
	if err != nil {
		return f.notRead(path, err)
	}
	return nil
}

func (f *folderReading) readTrailFile(path string) error {
	if err := f.readFile(path); err != nil {
		f.notes().Coverage = append(f.notes().Coverage, facts.Coverage{Kind: facts.KindCloudTrail, Name: path, Gap: err.Error()})
	}
	return nil
}

func (f *folderReading) takeSample(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	f.sample.Reset()
	_, err = f.sample.ReadFrom(io.LimitReader(input.Text(file), maxSample))
	return err
}

// HasDataExtension reports whether a name ends as saved output usually does.
func HasDataExtension(path string) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml", ".txt", ".out", ".tfplan", ".tfstate"}, strings.ToLower(filepath.Ext(path)))
}

// sourceExtensions are those of files from which manifests and plans are made.
var sourceExtensions = []string{".tf", ".tofu", ".hcl", ".tpl", ".tftpl", ".tmpl", ".gotmpl", ".j2", ".template", ".cfn", ".jsonnet", ".libsonnet", ".cue"}
