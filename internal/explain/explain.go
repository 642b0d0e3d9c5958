// Package explain ranks the causes of the errors of STS, EKS, the agent and the SDKs.
package explain

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/recognise"
)

// Match is a known error.
type Match struct {
	Error string `json:"error"`
	// Causes come likeliest first. An error's text rules none out.
	Causes []Cause `json:"causes"`
	// Command tells the causes apart.
	Command string `json:"command"`
}

// Cause is one reason for an error. Check is empty where no API shows it.
type Cause struct {
	Check finding.CheckID `json:"check,omitempty"`
	Cause string          `json:"cause"`
}

// ErrEmpty is returned for input with no text in it.
var ErrEmpty = errors.New("the input is empty")

// pasteLimit is the most text that is taken for one message, which a chat or a terminal may have wrapped.
const pasteLimit = 4 << 10

// Search returns the known errors in a message or a log of any length.
func Search(r io.Reader) ([]Match, error) {
	start, err := io.ReadAll(io.LimitReader(r, pasteLimit))
	if err != nil {
		return nil, err
	}
	var log io.Reader = bytes.NewReader(start)
	short := len(start) < pasteLimit
	if !short {
		log = io.MultiReader(log, r)
	} else if len(bytes.TrimSpace(start)) == 0 {
		return nil, ErrEmpty
	}
	found, err := recognise.Log(log, facts.Evidence{}, time.Time{})
	if err != nil {
		return nil, err
	}
	if short && !slices.ContainsFunc(found, namesCause) {
		if whole := recognise.Message(string(start), facts.Evidence{}); slices.ContainsFunc(whole, namesCause) {
			found = whole
		}
	}
	var matches []Match
	for _, e := range found {
		match := Causes(e)
		if e.Error != facts.RoleAssumed && !slices.ContainsFunc(matches, func(m Match) bool { return m.Error == match.Error }) {
			matches = append(matches, match)
		}
	}
	return matches, nil
}

func namesCause(e facts.Evidence) bool {
	return e.Error != facts.CredentialsNotFetched && e.Error != facts.NoCredentials
}
