package sdk

import (
	"path"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// UnixPath spells a Windows path as the kubelet would on Linux.
func UnixPath(path string) string {
	if len(path) > 1 && path[1] == ':' {
		path = path[2:]
	}
	return strings.ReplaceAll(path, `\`, "/")
}

// Location is what lies behind a path in a container.
type Location struct {
	Mount  *facts.Mount
	Volume *facts.Volume
	Token  *facts.Projection
}

// Locate follows a path through its mount to a projected token.
func Locate(spec *facts.PodSpec, c *facts.Container, file string) Location {
	file = path.Clean(UnixPath(file))
	var found Location
	within, longest := "", -1
	for i := range c.Mounts {
		mount := strings.TrimSuffix(path.Clean(UnixPath(c.Mounts[i].Path)), "/")
		if rest, under := strings.CutPrefix(file+"/", mount+"/"); under && len(mount) > longest {
			found.Mount, within, longest = &c.Mounts[i], path.Join(c.Mounts[i].SubPath, rest), len(mount)
		}
	}
	if found.Mount == nil {
		if file == facts.APITokenFile {
			// Admission adds this mount, so a template does not show it.
			found.Token = &facts.Projection{}
		}
		return found
	}
	if i := slices.IndexFunc(spec.Volumes, func(v facts.Volume) bool { return v.Name == found.Mount.Volume }); i >= 0 {
		found.Volume = &spec.Volumes[i]
		if j := slices.IndexFunc(found.Volume.Tokens, func(t facts.Projection) bool { return path.Clean(t.Path) == path.Clean(within) }); j >= 0 {
			found.Token = &found.Volume.Tokens[j]
		}
	}
	return found
}
