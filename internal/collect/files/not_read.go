package files

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/awscli"
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/manifest"
	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/collect/terraform"
	"github.com/irsactl/irsactl/internal/collect/tfsource"
	"github.com/irsactl/irsactl/internal/facts"
)

func (s *Set) skipFile() { s.notes().Skipped.Files++ }

func (s *Set) leaveUnread(path string, unread facts.Unread) {
	unread.Origin.File = path
	s.notes().Unread = append(s.notes().Unread, unread)
}

func (f *folderReading) cannotOpen(path string, err error) {
	f.leaveUnread(path, facts.Unread{What: "path", Why: cmp.Or(errors.Unwrap(err), err).Error(), Unreadable: true})
}

// noteLink names a linked folder, unless what it leads to is read anyway.
func (f *folderReading) noteLink(path string) {
	if !f.given.Has(path) {
		f.leaveUnread(path, facts.Unread{
			What: "linked folder", Why: "links that lead out of the folder are not followed; give it with -f", NamesIdentity: true,
		})
	}
}

// notRead files what could not be read: as an error if it is damaged input, as
// unread if it may bear on an identity, and otherwise only in the count.
func (f *folderReading) notRead(path string, err error) error {
	sample := f.sample.Bytes()
	recognised, isUnusable := errors.AsType[document.UnusableError](err)
	if !isUnusable && hasFormatKeys(sample) {
		return f.noteBroken(path, err)
	}
	why := recognised.Cause
	switch {
	case why.Is != "":
		if f.firstUnusable == nil {
			f.firstUnusable = err
		}
	case errors.Is(err, document.ErrCutOff) && len(sample) < tooShortToTell:
		why = document.CutOff
	default:
		why = otherFormat
	}
	unread := facts.Unread{What: why.What, Why: why.Remedy, Origin: recognised.At.Origin()}
	// What is empty or cut off among a program's test data is so on purpose.
	isSample := why.Damaged && f.isSample(path)
	if !isSample && markSigns(&unread, why, path, sample) {
		f.leaveUnread(path, unread)
	} else {
		f.skipFile()
	}
	return nil
}

// markSigns reports whether a file may bear on an identity, and marks how.
func markSigns(unread *facts.Unread, why document.Cause, path string, text []byte) bool {
	name := strings.ToLower(filepath.Base(path))
	extension := filepath.Ext(name)
	isProse := extension == ".txt" || extension == ""
	switch {
	case why == awscli.PermissionsPolicy:
	case why == empty:
		// A file of comments is what a chart renders for a part that is switched off.
		unread.Unreadable = len(bytes.TrimSpace(text)) == 0 && !isProse && !strings.HasPrefix(name, "values")
	case why == tfsource.CutOffPlan:
		unread.Unreadable = bytes.Contains(text, []byte("tfplan"))
	case why.Damaged:
		unread.Unreadable = !isProse
	case why == tfsource.OtherZip:
	case why == tfsource.BinaryPlan, why == tfsource.EncryptedPlan:
		unread.NamesIdentity = true
	case why == otherFormat && (isProse || hasKeys(text, schemaKeys)):
	case why == tfsource.SourceFile, why == terraform.StateFile:
		unread.NamesIdentity = mention.Binding(text)
	default:
		unread.NamesIdentity = mention.Identity(text) || why != otherFormat && mention.ServiceAccount(text)
		unread.AffectsAny = why == manifest.Kustomization && hasKeys(text, renamingKeys)
	}
	return unread.Unreadable || unread.NamesIdentity || unread.AffectsAny
}
