package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/irsactl/irsactl/internal/input"
)

var helmHeader = input.Pattern(`(?m)^NAME: .*\n(?:LAST DEPLOYED: .*\n)?NAMESPACE: (\S*)\s*\nSTATUS: `)

// HelmRelease knows what `helm install --dry-run` and `helm get all` print, and
// returns the release's namespace.
func HelmRelease(head []byte) (namespace string, is bool) {
	if !bytes.Contains(head, []byte("\nSTATUS: ")) {
		return "", false
	}
	match := helmHeader().FindSubmatch(head)
	if match == nil {
		return "", false
	}
	return string(match[1]), true
}

// HelmManifests passes on a release's hooks and manifests. Its other lines become
// empty, so that line numbers hold.
func HelmManifests(release *bufio.Reader) io.Reader { return &helmManifests{lines: release} }

type helmManifests struct {
	lines       *bufio.Reader
	pending     []byte
	inManifests bool
	midLine     bool
}

func (h *helmManifests) Read(p []byte) (int, error) {
	for len(h.pending) == 0 {
		line, err := h.lines.ReadSlice('\n')
		if len(line) == 0 {
			return 0, err
		}
		keep := h.inManifests
		if !h.midLine {
			switch string(bytes.TrimRight(line, " \r\n")) {
			case "HOOKS:", "MANIFEST:":
				h.inManifests, keep = true, false
			case "NOTES:":
				h.inManifests, keep = false, false
			}
		}
		h.midLine = errors.Is(err, bufio.ErrBufferFull)
		switch {
		case keep:
			h.pending = line
		case !h.midLine:
			h.pending = []byte{'\n'}
		}
	}
	n := copy(p, h.pending)
	h.pending = h.pending[n:]
	return n, nil
}
