package image

import (
	"bufio"
	"bytes"
	"runtime/debug"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/sdk"
)

// The linker puts the list of modules between these. Looking for them needs no
// seeking, where debug/buildinfo would need the whole program in memory.
const (
	modulesStart = "\x30\x77\xaf\x0c\x92\x74\x08\x02\x41\xe1\xc1\x07\xe6\xd6\x18\xe6"
	modulesEnd   = "\xf9\x32\x43\x31\x86\x18\x20\x72\x00\x82\x42\x10\x41\x16\xd8\xf2"
	maxModules   = 1 << 20
)

func readGo(name string, program *bufio.Reader) []facts.Package {
	if magic, _ := program.Peek(4); string(magic) != "\x7fELF" && !bytes.HasPrefix(magic, []byte("MZ")) {
		return nil
	}
	var packages []facts.Package
	// A program can embed another, so the first list need not be its own.
	for len(packages) <= MaxPackages && skipPast(program, modulesStart) {
		// A program that reads build information has the marker as a constant too.
		if first, _ := program.Peek(5); string(first) != "path\t" {
			continue
		}
		if info, err := debug.ParseBuildInfo(moduleList(program)); err == nil {
			packages = append(packages, goPackages(name, info.Deps)...)
		}
	}
	return packages
}

func moduleList(program *bufio.Reader) string {
	var list strings.Builder
	for list.Len() < maxModules {
		if next, _ := program.Peek(len(modulesEnd)); string(next) == modulesEnd {
			return list.String()
		}
		line, err := program.ReadSlice('\n')
		if err != nil {
			break
		}
		list.Write(line)
	}
	return ""
}

func goPackages(program string, modules []*debug.Module) []facts.Package {
	var packages []facts.Package
	for _, module := range modules {
		if !strings.Contains(module.Path, "/") || !sdk.Matters(module.Path) {
			continue
		}
		found := facts.Package{Name: module.Path, Version: module.Version, Path: program}
		if replacement := module.Replace; replacement != nil {
			found.Version = replacement.Version
			// A fork or a folder has numbers of its own.
			if replacement.Path != module.Path {
				found.Version = ""
			}
		}
		packages = append(packages, found)
	}
	return packages
}
