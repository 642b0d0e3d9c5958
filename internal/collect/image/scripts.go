package image

import (
	"io"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
	"github.com/irsactl/irsactl/internal/sdk"
)

// Each ecosystem has its own list, since they have unrelated packages of one name.
var (
	pythonPackages = []string{sdk.Botocore, sdk.CLI, "kubernetes"}
	nodePackages   = []string{sdk.NodeV2, sdk.NodeV3, "@kubernetes/client-node"}

	pythonMetadata = input.Pattern(`^(.*)/(\w+)(?:-[^/]*)?\.(?:dist-info/METADATA|egg-info(?:/PKG-INFO)?|egg/EGG-INFO/PKG-INFO)$`)
	yarnArchive    = input.Pattern(`^(.*)/\.yarn/(?:berry/)?cache/([^/]+)-npm-([\d.]+)-[^/]+\.zip$`)
	gemspec        = input.Pattern(`^(.*)/specifications/(?:default/)?aws-sdk-core-(\d[^/]*)\.gemspec$`)
	cliFolder      = input.Pattern(`^(.*/v2/(2\.[\d.]+))/dist/aws$`)
)

// field returns the rest of the first line that starts with a key.
func field(text, key string) string {
	for line := range strings.Lines(text) {
		if value, found := strings.CutPrefix(line, key); found {
			return strings.Clone(strings.TrimSpace(value))
		}
	}
	return ""
}

func readPython(name string, body io.Reader) []facts.Package {
	m := pythonMetadata().FindStringSubmatch(name)
	if m == nil || !slices.Contains(pythonPackages, m[2]) {
		return nil
	}
	// A failed read fails the layer at its next entry.
	head, _ := io.ReadAll(io.LimitReader(body, 4096))
	return []facts.Package{{Name: m[2], Version: field(string(head), "Version:"), Path: path.Clean(m[1] + "/")}}
}

func readNode(name string, body io.Reader) ([]facts.Package, error) {
	for _, known := range nodePackages {
		if !strings.HasSuffix(name, "/node_modules/"+known+"/package.json") {
			continue
		}
		text, err := readMetadata(body)
		var manifest struct {
			Version string `json:"version"`
		}
		// A damaged file leaves the version unknown.
		_ = json.Unmarshal(text, &manifest)
		project, _, _ := strings.Cut(name, "/node_modules/")
		return []facts.Package{{Name: known, Version: manifest.Version, Path: path.Clean(project + "/")}}, err
	}
	return nil, nil
}

// yarnPackage knows the archives that Plug'n'Play keeps instead of node_modules.
func yarnPackage(name string) []facts.Package {
	m := yarnArchive().FindStringSubmatch(name)
	for _, known := range nodePackages {
		if m != nil && m[2] == strings.ReplaceAll(known, "/", "-") {
			return []facts.Package{{Name: known, Version: m[3], Path: path.Clean(m[1] + "/")}}
		}
	}
	return nil
}

func rubyGem(name string) []facts.Package {
	if m := gemspec().FindStringSubmatch(name); m != nil {
		return []facts.Package{{Name: sdk.Ruby, Version: m[2], Path: path.Clean(m[1] + "/")}}
	}
	return nil
}

// bundledCLI is version 2, whose installer puts the version in the folder's name.
func bundledCLI(name string) []facts.Package {
	if m := cliFolder().FindStringSubmatch(name); m != nil {
		return []facts.Package{{Name: sdk.CLI, Version: m[2], Path: m[1]}}
	}
	return nil
}
