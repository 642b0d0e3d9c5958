package files

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/manifest"
	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
)

var (
	// sampleFolders hold what a project shows or tests with, and does not deploy.
	sampleFolders = []string{"testdata", "tests", "fixtures", "__fixtures__", "examples", "samples", "docs"}
	// savedKeys are those of kubectl's output, in which a fault may hide any object.
	savedKeys   = [][]string{{"resourceversion"}, {"uid"}}
	listOfItems = input.Pattern(`(?m)^(?:items| {0,4}"items") ?:`)
	// scriptVariable is what a script fills in before the file is a manifest.
	scriptVariable = input.Pattern(`\$\{\w|\$\(\w|%[A-Z_]+%|<[A-Z_]+>|@[A-Z_]+@`)
)

// isSample reports whether a file is in a folder of samples, below the one that was given.
func (f *folderReading) isSample(path string) bool {
	// Rel cannot fail, since the walk began at the root.
	below, _ := filepath.Rel(f.root, filepath.Dir(path))
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(below), "/"), func(name string) bool { return slices.Contains(sampleFolders, name) })
}

// noteBroken files what was meant as input and has a fault. It returns the fault only where
// going on would be of no use: for saved output, and for a manifest that is part of a chain.
func (f *folderReading) noteBroken(path string, err error) error {
	text := f.sample.Bytes()
	fault, hasPlace := errors.AsType[document.FaultError](err)
	if !hasPlace {
		fault.Why = strings.TrimPrefix(err.Error(), path+": ")
	}
	lower := bytes.ToLower(text)
	isManifest := hasKeys(text, manifest.Keys) && !hasKeys(text, savedKeys) && !listOfItems().Match(text) &&
		len(text) < maxSample && !errors.Is(err, document.ErrCutOff)
	isInChain := !isManifest || mention.Binding(text) || bytes.Contains(lower, []byte("serviceaccount"))
	if isInChain && !f.isSample(path) && (!isManifest || !scriptVariable().Match(text)) {
		return err
	}
	f.firstUnusable = cmp.Or(f.firstUnusable, err)
	unread := facts.Unread{What: "broken file", Why: fault.Why, Origin: fault.At, Listed: true}
	unread.NamesIdentity = isInChain || mention.Identity(text)
	unread.Unreadable = unread.NamesIdentity && !f.isSample(path)
	// A pod may run as a default ServiceAccount that has a role, and a resource may borrow one.
	unread.AffectsAny = hasKeys(text, chainKeys) || bytes.Contains(lower, []byte("aws"))
	if !unread.NamesIdentity && !unread.AffectsAny {
		unread.Why = "it shows no sign of an AWS identity; give it by name to see the fault"
	}
	f.leaveUnread(path, unread)
	return nil
}
