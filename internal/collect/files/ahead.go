package files

import (
	"bytes"
	"os"
	"slices"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/parallel"
)

// readAhead is how many files of a folder are parsed side by side, before each is taken in turn.
const readAhead = 256

func (f *folderReading) readEntries(paths []string) error {
	defer func() { f.parsed = nil }()
	for batch := range slices.Chunk(paths, readAhead) {
		parsed := make([]*contents, len(batch))
		parallel.Each(batch, 2*parallel.Cores(), func(i int, path string) { parsed[i] = f.parseAhead(path) })
		for i, path := range batch {
			f.parsed = map[string]*contents{path: parsed[i]}
			if err := f.readEntry(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// parseAhead returns nil for anything but a small file of data. What is wrong with one is found in its turn.
func (s *Set) parseAhead(path string) *contents {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > smallFile || !HasDataExtension(path) {
		return nil
	}
	text, err := os.ReadFile(path)
	if err != nil || mayBeTemplate(text) {
		return nil
	}
	file, _ := s.parse(bytes.NewReader(text), path, document.NoLimit)
	return file
}
