package files

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/image"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

func isImageArchive(file *os.File) bool {
	head := make([]byte, image.HeadSize)
	n, _ := file.ReadAt(head, 0)
	return image.IsArchive(head[:n])
}

// isImageInFolder opens only what is named like an archive.
func isImageInFolder(path string) bool {
	if !strings.HasSuffix(path, ".tar") && !strings.HasSuffix(path, ".tar.gz") && !strings.HasSuffix(path, ".tgz") {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return isImageArchive(file)
}

func (s *Set) readImageArchive(r io.Reader, name string) error {
	images, err := image.ReadArchive(context.Background(), r, name)
	return s.addImages(name, images, err)
}

func (s *Set) readImageLayout(folder string) error {
	images, err := image.ReadLayout(context.Background(), folder)
	return s.addImages(folder, images, err)
}

func (s *Set) addImages(name string, images []facts.Image, err error) error {
	if err != nil {
		return hint.With(fmt.Errorf("cannot read the saved image %s: %w", name, err), "save it again with `docker save IMAGE -o FILE`")
	}
	return s.add(merge.SourceOf(merge.Observed, &facts.Snapshot{Images: images}), nil)
}
