package recognise

import (
	"bytes"
	"encoding/hex"
	"html"
	"strconv"
	"strings"

	"github.com/irsactl/irsactl/internal/input"
)

// message is a text with its wrapping and escaping undone. An index into lower holds for text too.
type message struct {
	text, lower string
	// pairs has a bit for each pair of bytes in lower, which rules out most phrases without a search.
	pairs [64]uint64
}

func newMessage(raw []byte) *message {
	if bytes.IndexByte(raw, '&') >= 0 && bytes.IndexByte(raw, ';') >= 0 {
		raw = []byte(html.UnescapeString(string(raw)))
	}
	m := &message{text: unescape(raw)}
	if strings.Contains(m.text, "00000000 ") {
		m.text = hexRow().ReplaceAllStringFunc(m.text, decodeRow)
	}
	lower := []byte(m.text)
	var last byte
	for i, c := range lower {
		if c >= 'A' && c <= 'Z' {
			c |= 0x20
			lower[i] = c
		}
		m.pairs[last&63] |= 1 << (c & 63)
		last = c
	}
	m.lower = string(lower)
	return m
}

// unescape undoes JSON's escapes to any depth, drops colours, and leaves single spaces and straight quotes.
func unescape(raw []byte) string {
	out := make([]byte, 0, len(raw))
	for i := 0; i < len(raw); i++ {
		c := raw[i]
		if c == '\\' && i+1 < len(raw) {
			switch raw[i+1] {
			case 'n', 'r', 't':
				c = ' '
				i++
			case 'u':
				if code, err := strconv.ParseUint(string(raw[i+2:min(len(raw), i+6)]), 16, 7); err == nil {
					c = byte(code)
					i += 5
				}
			default:
				continue
			}
		}
		// A log that was pasted from a web page has no-break spaces.
		if c == 0xc2 && starts(raw[i:], "\u00a0") {
			c = ' '
			i++
		}
		switch {
		case c == 0x1b && i+1 < len(raw) && raw[i+1] == '[':
			for i += 2; i < len(raw) && raw[i] < '@'; {
				i++
			}
		case c <= ' ':
			if len(out) > 0 && out[len(out)-1] != ' ' {
				out = append(out, ' ')
			}
		case c == 0xe2 && (starts(raw[i:], "’") || starts(raw[i:], "‘") || starts(raw[i:], "“") || starts(raw[i:], "”")):
			out = append(out, '\'')
			i += 2
		default:
			out = append(out, c)
		}
	}
	return string(out)
}

// Go's first SDK prints an answer that it cannot parse as a hex dump.
var hexRow = input.Pattern(`0000[0-9a-f]{3}0 (?:[0-9a-f]{2} ){1,16}\|.{1,16}\| ?`)

func decodeRow(row string) string {
	digits, _, _ := strings.Cut(row[len("00000000 "):], "|")
	decoded, _ := hex.DecodeString(strings.ReplaceAll(digits, " ", "")) // The pattern allows only pairs of digits.
	return string(decoded)
}

// index finds a phrase in lower case.
func (m *message) index(phrase string) int {
	for i := 1; i < len(phrase); i++ {
		if m.pairs[phrase[i-1]&63]&(1<<(phrase[i]&63)) == 0 {
			return -1
		}
	}
	return strings.Index(m.lower, phrase)
}

// has reports whether the message holds one of the phrases.
func (m *message) has(phrases ...string) bool {
	for _, phrase := range phrases {
		if m.index(phrase) >= 0 {
			return true
		}
	}
	return false
}

// after returns a short stretch of the text that follows a phrase.
func (m *message) after(phrase string) string {
	at := m.index(phrase)
	if at < 0 {
		return ""
	}
	return head(m.text[at+len(phrase):], 400)
}

func head(text string, n int) string { return text[:min(len(text), n)] }

func tail(text string, n int) string { return text[max(0, len(text)-n):] }

func containsAny(text string, phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			return true
		}
	}
	return false
}
