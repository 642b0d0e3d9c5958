package terraform

import (
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
)

// block is a nested block with its marks of what is unknown.
type block struct{ values, unknown document.Value }

// block returns an attribute or a nested block. It takes the first element of any list on the way.
func (r *resource) block(path ...string) block {
	return block{r.values.Get(path...), r.unknown.Get(path...)}
}

func (b block) member(name string) block {
	return block{b.values.Members()[name], b.unknown.Members()[name]}
}

func (b block) isUnknown() bool { return b.unknown.Is('t') }

// members returns those of a map, with the unknown ones that the plan leaves out.
func (b block) members() map[string]block {
	all := map[string]block{}
	for name, value := range b.values.Members() {
		all[name] = block{values: value}
	}
	for name, mark := range b.unknown.Members() {
		all[name] = block{all[name].values, mark}
	}
	return all
}

func (b block) items() []block {
	values, marks := b.values.Items(), b.unknown.Items()
	all := make([]block, max(len(values), len(marks)))
	for i, value := range values {
		all[i].values = value
	}
	for i, mark := range marks {
		all[i].unknown = mark
	}
	return all
}

// text returns a string attribute, or AfterApply.
func (b block) text(name string) string {
	if b.unknown.Get(name).Is('t') {
		return facts.AfterApply
	}
	return b.values.Get(name).Text()
}

// texts returns a list of strings, with AfterApply for each that is unknown.
func (b block) texts() []string {
	if b.isUnknown() {
		return []string{facts.AfterApply}
	}
	var all []string
	for _, item := range b.values.Items() {
		if item.Present() {
			all = append(all, item.Text())
		} else {
			all = append(all, facts.AfterApply)
		}
	}
	return all
}

// textMap returns a map of strings, with AfterApply for each value that is unknown.
func (b block) textMap() map[string]string {
	entries := map[string]string{}
	for key, value := range b.values.Members() {
		entries[key] = value.Text()
	}
	for key, mark := range b.unknown.Members() {
		if mark.Is('t') {
			entries[key] = facts.AfterApply
		}
	}
	return entries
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
