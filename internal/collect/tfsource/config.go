package tfsource

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
)

// moduleConfig is what a plan's `configuration` shows of one module.
type moduleConfig struct {
	key string
	// parent and source are those of its call.
	parent *moduleConfig
	source string

	resources, calls, variables, outputs map[string]document.Members
}

func (c *moduleConfig) isLocal() bool {
	source := strings.ReplaceAll(c.source, `\`, "/")
	return c.parent == nil || strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../")
}

func (c *moduleConfig) isOwn() bool { return c.parent == nil || c.isLocal() && c.parent.isOwn() }

// dir returns the module's folder from the root's, given those that Terraform recorded.
func (c *moduleConfig) dir(recorded map[string]string) (dir string, isKnown bool) {
	switch {
	case c.parent == nil:
		return ".", true
	case c.isLocal():
		dir, isKnown = c.parent.dir(recorded)
		return path.Join(dir, strings.ReplaceAll(c.source, `\`, "/")), isKnown
	}
	dir, isKnown = recorded[c.key]
	return dir, isKnown
}

// readConfigs lists a module and those below it, each before those that it calls.
func readConfigs(module document.Value, config *moduleConfig, depth int) ([]*moduleConfig, error) {
	if depth > MaxCallDepth {
		return nil, module.Fault(fmt.Sprintf("modules are nested deeper than the limit of %d levels", MaxCallDepth))
	}
	members := module.Members()
	config.calls, config.variables, config.outputs = byName(members["module_calls"]), byName(members["variables"]), byName(members["outputs"])
	config.resources = map[string]document.Members{}
	for _, item := range members["resources"].Items() {
		if resource := item.Members(); slices.Contains([]string{"managed", "data"}, resource["mode"].Text()) {
			config.resources[resource["address"].Text()] = resource
		}
	}
	configs := []*moduleConfig{config}
	for _, name := range slices.Sorted(maps.Keys(config.calls)) {
		call := config.calls[name]
		child := &moduleConfig{key: strings.TrimPrefix(config.key+"."+name, "."), parent: config, source: call["source"].Text()}
		below, err := readConfigs(call["module"], child, depth+1)
		if err != nil {
			return nil, err
		}
		configs = append(configs, below...)
	}
	return configs, nil
}

func byName(object document.Value) map[string]document.Members {
	named := map[string]document.Members{}
	object.Children(func(name string, child document.Value) {
		named[name] = document.Members{}
		maps.Copy(named[name], child.Members())
	})
	return named
}

// moduleDirs reads a modules.json. A binary plan's is a list, and that of .terraform an object around one.
func moduleDirs(text []byte) (map[string]string, error) {
	var manifest struct{ Modules []struct{ Key, Dir string } }
	if json.Unmarshal(text, &manifest.Modules) != nil {
		if err := json.Unmarshal(text, &manifest); err != nil {
			return nil, err
		}
	}
	dirs := map[string]string{}
	for _, module := range manifest.Modules {
		dirs[module.Key] = path.Clean(strings.ReplaceAll(module.Dir, `\`, "/"))
	}
	return dirs, nil
}
