package tffunc

import (
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/irsactl/irsactl/internal/input"
)

// A result past these limits is unknown. Terraform itself stops `range` at 1,024 elements.
const (
	maxText     = 4 << 20
	maxElements = 100_000
	// maxOpenings bounds how deep a decoded document can nest.
	maxOpenings = 10_000
)

func count(value cty.Value) int {
	if !hasElements(value) {
		return 1
	}
	return value.LengthInt()
}

func textSize(values ...cty.Value) int {
	size := 0
	anyText(func(text string) bool {
		size += len(text)
		return size > maxText
	}, values...)
	return size
}

func productFits(args []cty.Value) bool {
	product := 1
	for _, arg := range args {
		if product *= count(arg); product > maxElements {
			return false
		}
	}
	return areWhole(args)
}

func concatFits(args []cty.Value) bool {
	total := 0
	for _, arg := range args {
		total += count(arg)
	}
	return total <= maxElements
}

func flattenFits(args []cty.Value) bool {
	return !hasElements(args[0]) || concatFits(args[0].AsValueSlice())
}

func joinFits(args []cty.Value) bool {
	size := textSize(args[1:]...)
	for _, list := range args[1:] {
		size += textSize(args[0]) * count(list)
	}
	return size <= maxText
}

func indentFits(args []cty.Value) bool {
	if !args[0].IsKnown() || args[0].IsNull() {
		return true
	}
	text, _ := textOf(args[1])
	spaces, _ := args[0].AsBigFloat().Float64()
	return spaces*float64(1+strings.Count(text, "\n")) <= maxText
}

var formatVerb = input.Pattern(`%[-+# 0]*(\d*)\.?(\d*)`)

// formatSize is a bound on the length of what format writes.
func formatSize(args []cty.Value) float64 {
	layout, _ := textOf(args[0])
	size, longest := float64(len(layout)), 0
	for _, arg := range args[1:] {
		longest = max(longest, textSize(arg))
	}
	for _, verb := range formatVerb().FindAllStringSubmatch(layout, -1) {
		width, _ := strconv.ParseFloat(verb[1], 64)
		precision, _ := strconv.ParseFloat(verb[2], 64)
		size += width + precision + float64(longest)
	}
	return size
}

func formatFits(args []cty.Value) bool { return formatSize(args) <= maxText }

func formatListFits(args []cty.Value) bool {
	rows := 1
	for _, arg := range args[1:] {
		rows = max(rows, count(arg))
	}
	return formatFits(args) && formatSize(args[:1])*float64(rows) <= maxText
}

func documentFits(args []cty.Value) bool {
	text, _ := textOf(args[0])
	return strings.Count(text, "[")+strings.Count(text, "{")+strings.Count(text, "- ")+strings.Count(text, "? ") <= maxOpenings
}
