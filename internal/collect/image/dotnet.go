package image

import (
	"bytes"
	"io"
	"path"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/sdk"
)

const dotNetKubernetes = "KubernetesClient"

func isDotNetPackage(name string) bool {
	return strings.HasPrefix(name, "AWSSDK.") || name == dotNetKubernetes
}

func readDotNetDependencies(name string, body io.Reader) ([]facts.Package, error) {
	text, err := readMetadata(body)
	var dependencies struct {
		Libraries map[string]struct{} `json:"libraries"`
	}
	// The assemblies speak for a damaged file.
	_ = json.Unmarshal(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")), &dependencies)
	var packages []facts.Package
	for library := range dependencies.Libraries {
		if id, version, _ := strings.Cut(library, "/"); isDotNetPackage(id) {
			packages = append(packages, facts.Package{Name: id, Version: version, Path: path.Dir(name)})
		}
	}
	return packages, err
}

// fileVersionKey is "FileVersion" in UTF-16, as an assembly's version resource has it.
const fileVersionKey = "F\x00i\x00l\x00e\x00V\x00e\x00r\x00s\x00i\x00o\x00n\x00\x00\x00"

func readAssembly(name string, body io.Reader) ([]facts.Package, error) {
	found := facts.Package{Name: strings.TrimSuffix(path.Base(name), ".dll"), Path: path.Dir(name)}
	if !strings.HasPrefix(found.Name, "AWSSDK.") {
		return nil, nil
	}
	if found.Name != sdk.DotNet {
		return []facts.Package{found}, nil
	}
	assembly, err := readMetadata(body)
	if at := bytes.LastIndex(assembly, []byte(fileVersionKey)); at >= 0 {
		value := bytes.TrimLeft(assembly[at+len(fileVersionKey):], "\x00")
		value, _, _ = bytes.Cut(value, []byte("\x00\x00"))
		found.Version = string(bytes.ReplaceAll(value, []byte{0}, nil))
		// NuGet drops a fourth number of zero.
		if strings.Count(found.Version, ".") == 3 {
			found.Version = strings.TrimSuffix(found.Version, ".0")
		}
	}
	return []facts.Package{found}, err
}
