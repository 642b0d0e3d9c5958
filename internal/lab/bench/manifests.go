package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const manifestCount = 20000

// manifests times doctor on a folder of plain manifests, with one object to a file.
func manifests(folder string) error {
	folder = filepath.Join(folder, "manifests")
	s := &session{}
	for app, written := 0, 0; written < manifestCount && s.err == nil; app++ {
		name := fmt.Sprint("app-", app)
		objects := strings.Split(fmt.Sprintf(baseService, name), "---\n")[1:]
		objects[0] = strings.Replace(fmt.Sprintf(rolePatch, app), "name: api", "name: "+name, 1)
		s.err = os.MkdirAll(filepath.Join(folder, name), 0o700)
		for _, object := range objects[:min(len(objects), manifestCount-written)] {
			s.err = cmp.Or(s.err, os.WriteFile(filepath.Join(folder, name, fmt.Sprint(written, ".yaml")), []byte(object), 0o600))
			written++
		}
	}
	s.time(fmt.Sprintf("manifests: doctor, %d files", manifestCount), *runs, *binary, "doctor", "--allow-unknown", "-f", folder)
	holdFolder(folder)
	return s.err
}
