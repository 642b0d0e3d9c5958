package document

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/irsactl/irsactl/internal/input"
)

// listCutter follows a YAML document line by line, to find where its List can be cut.
type listCutter struct {
	inItems bool
	// itemStart is how the List's items begin, with their indentation.
	itemStart []byte
	// kindLine is the List's kind, if that stands above its items.
	kindLine []byte
	// anchored is whether later items may refer to earlier ones.
	anchored bool
}

var anchor = input.Pattern(`(?:^|[:\-\[{,])\s*&[\w-]+(?:\s|$)`)

// startsItem reports whether the List can be cut before the line.
func (c *listCutter) startsItem(line []byte) bool {
	content := bytes.TrimLeft(line, " ")
	if c.inItems && c.itemStart == nil && bytes.HasPrefix(content, []byte("- ")) {
		c.itemStart = bytes.Clone(line[:len(line)-len(content)+2])
	}
	cuttable := !c.anchored
	c.anchored = c.anchored || bytes.IndexByte(line, '&') >= 0 && anchor().Match(line)
	switch {
	case c.inItems && c.itemStart != nil && bytes.HasPrefix(line, c.itemStart):
		return cuttable
	case bytes.HasPrefix(line, []byte("---")):
		*c = listCutter{}
	case bytes.HasPrefix(line, []byte("kind:")):
		c.inItems, c.kindLine = false, bytes.Clone(line)
	case !bytes.ContainsAny(line[:1], " #\r\n"):
		c.inItems = bytes.Equal(bytes.TrimSpace(line), []byte("items:"))
	}
	return false
}

// splitYAML cuts a stream between documents and between a List's items, until emit returns false.
func splitYAML(r io.Reader, file string, emit func(text []byte, firstLine int) bool) error {
	lines := bufio.NewReaderSize(r, 16<<10)
	var text []byte
	var cutter listCutter
	number, firstLine, lineStart, wanted := 1, 1, true, true
	for wanted {
		line, err := lines.ReadSlice('\n')
		if lineStart && len(line) > 0 {
			isItem := cutter.startsItem(line)
			switch full := len(text) > batchSize; {
			case full && isItem:
				if cutter.kindLine == nil {
					text = append(text, "kind: List\n"...)
				}
				wanted = emit(text, firstLine)
				text = fmt.Appendf(nil, "apiVersion: v1\n%sitems:\n", cutter.kindLine)
				firstLine = number - bytes.Count(text, []byte{'\n'})
			case full && bytes.HasPrefix(line, []byte("---")) && len(bytes.TrimSpace(line[3:min(4, len(line))])) == 0:
				wanted = emit(text, firstLine)
				text, firstLine = nil, number
			}
		}
		if text = append(text, line...); len(text) > MaxYAMLObject {
			why := fmt.Sprintf("one YAML object is larger than the limit of %d MiB; save it as JSON", MaxYAMLObject>>20)
			return Value{File: file, Line: number}.Fault(why)
		}
		if lineStart = err == nil; lineStart {
			number++
		}
		switch {
		case errors.Is(err, io.EOF):
			emit(text, firstLine)
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return Value{File: file, Line: number}.Fault(err.Error())
		}
	}
	return nil
}
