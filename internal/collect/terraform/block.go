package terraform

import (
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
)

// block is a nested block with its marks of what is unknown.
type block struct{ values, unknown document.Value }

func (b block) text(name string) string {
	if b.unknown.Get(name).Is('t') {
		return facts.AfterApply
	}
	return b.values.Get(name).Text()
}

// blocks returns false if even their number is unknown.
func (b block) blocks(name string) ([]block, bool) {
	marks := b.unknown.Get(name).Items()
	var all []block
	for i, item := range b.values.Get(name).Items() {
		all = append(all, block{values: item})
		if i < len(marks) {
			all[i].unknown = marks[i]
		}
		if !item.Present() {
			return nil, false
		}
	}
	return all, !b.unknown.Get(name).Is('t')
}
