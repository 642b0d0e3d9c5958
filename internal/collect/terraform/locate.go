package terraform

import (
	"strconv"
	"strings"
	"sync"

	"github.com/irsactl/irsactl/internal/collect/tfeval"
	"github.com/irsactl/irsactl/internal/collect/tflocate"
	"github.com/irsactl/irsactl/internal/facts"
)

// locator moves a place in the plan to the source. It does no work until a place is asked for.
func (t *plan) locator() facts.Locator {
	finder := sync.OnceValue(func() *tflocate.Finder { return tflocate.NewFinder(t.source) })
	// What the plan destroys has no source.
	kept := sync.OnceValue(func() map[facts.Origin]bool {
		resources := map[facts.Origin]bool{}
		for _, r := range t.resources {
			if r.values.Present() {
				resources[facts.Origin{File: r.values.File, Address: r.address}] = true
			}
		}
		return resources
	})
	return func(origin facts.Origin, clue facts.Clue) facts.Origin {
		if t.source == nil || !kept()[facts.Origin{File: origin.File, Address: origin.Address}] {
			return origin
		}
		if place, found := finder().Find(targetOf(origin), clue); found {
			origin.File, origin.Line = place.File, place.Line
		}
		return origin
	}
}

func targetOf(origin facts.Origin) tflocate.Target {
	target := tflocate.Target{Attribute: origin.AttributePath()}
	parts := tfeval.ParseAddress(origin.Address)
	for ; len(parts) > 2 && parts[0].Name == "module"; parts = parts[2:] {
		target.Calls = append(target.Calls, tflocate.Step{Name: parts[1].Name, Key: bareKey(parts[1].Key)})
	}
	var names []string
	for _, part := range parts {
		names = append(names, part.Name)
		target.Resource.Key = bareKey(part.Key)
	}
	target.Resource.Name = strings.Join(names, ".")
	return target
}

// bareKey takes the brackets and quotes off an instance's key.
func bareKey(key string) string {
	key = strings.TrimSuffix(strings.TrimPrefix(key, "["), "]")
	if text, err := strconv.Unquote(key); err == nil {
		return text
	}
	return key
}
