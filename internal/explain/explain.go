// Package explain recognises the error messages of STS, EKS, the agent and the
// SDKs, and ranks their causes.
package explain

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/finding"
)

// Match is a known error.
type Match struct {
	Error string `json:"error"`
	// Causes come likeliest first. An error's text rules none out.
	Causes []Cause `json:"causes"`
	// Command tells the causes apart.
	Command string `json:"command"`
	// phrases are in lower case, with single spaces. Any one of them is enough.
	phrases []string
	// vague errors are shown only when nothing more exact is found.
	vague bool
}

// Cause is one reason for an error. Check is empty where no API shows it.
type Cause struct {
	Check finding.CheckID `json:"check,omitempty"`
	Cause string          `json:"cause"`
}

// ErrEmpty is returned for input with no text in it.
var ErrEmpty = errors.New("the input is empty")

// Search returns the known errors in a message or a log of any length.
func Search(r io.Reader) ([]Match, error) {
	// Each window starts with the end of the last, so that no phrase is cut in two.
	const overlap = 512
	found := make([]bool, len(knownErrors))
	window := make([]byte, 1<<20)
	for kept := 0; ; kept = copy(window, window[len(window)-overlap:]) {
		n, err := io.ReadFull(r, window[kept:])
		text := normalise(window[:kept+n])
		if text == "" && kept == 0 && n < len(window) {
			return nil, ErrEmpty
		}
		for i := range knownErrors {
			found[i] = found[i] || slices.ContainsFunc(knownErrors[i].phrases, func(phrase string) bool { return containsInOrder(text, phrase) })
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			break
		}
		if err != nil {
			return nil, err
		}
	}
	var exact, vague []Match
	for i, known := range knownErrors {
		if found[i] && known.vague {
			vague = append(vague, known)
		} else if found[i] {
			exact = append(exact, known)
		}
	}
	if len(exact) == 0 {
		return vague, nil
	}
	return exact, nil
}

// normalise undoes the wrapping, escaping and curly quotes of logs and chats.
func normalise(text []byte) string {
	plain := strings.NewReplacer(`\n`, " ", `\"`, `"`, `\u0027`, "'", "’", "'", "‘", "'").Replace(string(bytes.ToLower(text)))
	return strings.Join(strings.Fields(plain), " ")
}

// containsInOrder finds a phrase, in which "…" stands for a short stretch of anything.
func containsInOrder(text, phrase string) bool {
	const stretch = 250
	first, second, split := strings.Cut(phrase, "…")
	for {
		_, after, found := strings.Cut(text, first)
		if !found || !split || strings.Contains(after[:min(len(after), stretch)], second) {
			return found
		}
		text = after
	}
}
