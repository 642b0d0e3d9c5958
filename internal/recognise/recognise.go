// Package recognise parses the errors of STS, EKS, the agent and the SDKs into
// evidence. Nothing of a message is kept but fields of a strict shape.
package recognise

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
)

const (
	// A message longer than window is read in pieces that overlap, so that no error is cut in two.
	window  = 64 << 10
	overlap = 2 << 10
)

// Log returns the errors in a log of any length, each as a copy of about.
// Lines dated before since are dropped. If r fails, what was read is returned too.
func Log(r io.Reader, about facts.Evidence, since time.Time) ([]facts.Evidence, error) {
	s := scanner{about: about, since: since}
	err := s.read(input.Text(r))
	return s.found.list(), err
}

// Message returns the errors in one message, such as an event's, however it is wrapped.
func Message(text string, about facts.Evidence) []facts.Evidence {
	s := scanner{about: about, single: true}
	_ = s.read(strings.NewReader(text)) // Reading a string cannot fail.
	return s.found.list()
}

// scanner gathers lines into messages.
type scanner struct {
	about  facts.Evidence
	since  time.Time
	single bool
	found  tally

	text []byte
	// line is where the message starts, and stamp is the kubelet's time for it.
	line  int
	stamp []byte
}

func (s *scanner) read(r io.Reader) error {
	size := window
	if s.single {
		size = overlap
	}
	lines := bufio.NewReaderSize(r, size)
	for number, midLine := 0, false; ; {
		piece, err := lines.ReadSlice('\n')
		if midLine {
			s.add(piece)
		} else {
			number++
			s.startLine(piece, number)
		}
		if midLine = errors.Is(err, bufio.ErrBufferFull); err != nil && !midLine {
			s.flush()
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
	}
}

func (s *scanner) startLine(line []byte, number int) {
	if s.single {
		s.add(line)
		return
	}
	stamp, line := cutPrefix(line)
	if number == 1 || !continues(line) && !followsChainWalk(s.text, line) {
		s.flush()
		s.text, s.line, s.stamp = s.text[:0], number, append(s.stamp[:0], stamp...)
	} else if isFrame(line) && !isTelling(line) {
		return
	}
	s.add(line)
}

func (s *scanner) add(piece []byte) {
	if len(s.text) >= window {
		s.flush()
		s.text = s.text[:copy(s.text, s.text[len(s.text)-overlap:])]
	}
	s.text = append(s.text, piece...)
}

func (s *scanner) flush() {
	if !anchors().in(s.text) {
		return
	}
	errs := parse(s.text, s.about)
	if len(errs) == 0 {
		return
	}
	var when time.Time
	if !s.single {
		when = timeOf(s.stamp, s.text)
	}
	if !when.IsZero() && when.Before(s.since) {
		return
	}
	for _, e := range errs {
		if !when.IsZero() {
			e.Time = when
		}
		if e.Origin.File != "" && !s.single {
			e.Origin.Line = s.line
		}
		s.found.add(e)
	}
}
