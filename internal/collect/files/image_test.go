package files

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/lab"
)

func TestASavedImageIsReadFromAFileAFolderAndAPipe(t *testing.T) {
	file := filepath.Join(t.TempDir(), "app.tar")
	lab.SaveImage(t, file, "r.example/app:1", lab.Layer{"py/botocore-1.31.0.dist-info/METADATA": "Version: 1.31.0\n"})
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{file, filepath.Dir(file), "-"} {
		set, err := Read([]string{path}, bytes.NewReader(content), Options{})
		if err != nil {
			t.Fatal(err)
		}
		if images := set.input.Layer(merge.Observed).Images; len(images) != 1 || len(images[0].Packages) != 1 {
			t.Errorf("%s: %+v", path, images)
		}
	}
}
