package recognise

import (
	"bytes"
	"strings"
	"time"

	"github.com/irsactl/irsactl/internal/input"
)

func starts(line []byte, prefix string) bool {
	return len(line) >= len(prefix) && string(line[:len(prefix)]) == prefix
}

// cutPrefix takes off what kubectl, the kubelet and the container runtime put before a line.
func cutPrefix(line []byte) (stamp, rest []byte) {
	if starts(line, "[pod/") {
		if _, after, found := bytes.Cut(line, []byte("] ")); found {
			line = after
		}
	}
	if len(line) < 21 || line[4] != '-' || line[10] != 'T' || line[13] != ':' {
		return nil, line
	}
	end := bytes.IndexByte(line[:min(len(line), len(time.RFC3339Nano)+1)], ' ')
	if end < 0 {
		return nil, line
	}
	stamp, rest = line[:end], line[end+1:]
	if starts(rest, "stdout F ") || starts(rest, "stderr F ") {
		rest = rest[len("stdout F "):]
	}
	return stamp, rest
}

// continuations start the lines that SDKs print under an error without indenting them.
var continuations = []string{
	"caused by", "Caused by", "status code:", "SharedCredsLoad:", "EC2RoleRequestError:", "CredentialsEndpointError:", "EC2MetadataError:",
	"000000",
}

// continues reports whether a line belongs to the message above it.
func continues(line []byte) bool {
	if len(line) == 0 {
		return false
	}
	if line[0] == ' ' || line[0] == '\t' {
		// Some loggers pad the level, and an indented line with one is a message of its own.
		return levelWord(string(line[:min(len(line), 8)])) == unlevelled
	}
	for _, prefix := range continuations {
		if line[0] == prefix[0] && starts(line, prefix) {
			return true
		}
	}
	return false
}

// isFrame knows a stack frame, whose class names would pass for errors.
func isFrame(line []byte) bool {
	line = bytes.TrimLeft(line, " \t")
	return starts(line, "at ") && bytes.IndexByte(line, '(') > 0 || starts(line, `File "`)
}

// isTelling knows the frames that say what an exception's own text does not.
func isTelling(frame []byte) bool {
	return bytes.Contains(frame, []byte("fs.s3a.")) || bytes.Contains(frame, []byte("Credentials.GenerateNewCredentials"))
}

var ownTime = input.Pattern(`(?:^\[?|(?:^|[\s{,])"?(?:ts|t|time|timestamp|@timestamp|@t|asctime)"?\s*[:=]\s*"?)` +
	`(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:[.,](\d{1,9}))? ?(Z|UTC|[+-]\d\d:?\d\d)`)

// timeOf is zero for a time with no zone, which could be hours out.
func timeOf(stamp, text []byte) time.Time {
	if when, err := time.Parse(time.RFC3339Nano, string(stamp)); err == nil {
		return when.UTC()
	}
	if len(stamp) > 0 {
		text = stamp
	}
	// Loggers write the time first or last, so the middle of a long message is not searched.
	const edge = 200
	parts := ownTime().FindSubmatch(text[:min(len(text), edge)])
	if parts == nil && len(text) > edge {
		parts = ownTime().FindSubmatch(append([]byte("x"), text[len(text)-edge:]...))
	}
	if parts == nil {
		return time.Time{}
	}
	zone := strings.NewReplacer("UTC", "Z", ":", "").Replace(string(parts[4]))
	when, err := time.Parse("2006-01-02 15:04:05Z0700", string(parts[1])+" "+string(parts[2])+"."+string(parts[3])+"0"+zone)
	if err != nil {
		return time.Time{}
	}
	return when.UTC()
}

type level int

const (
	unlevelled level = iota
	debug
	info
	warning
	serious
)

// markedLevel finds a level in lower case where its place shows it to be one: in brackets, after the time, first, or as pino's number.
var markedLevel = input.Pattern(`\[ ?(trace|debug|info|warn|warning|error) ?\]|^(?:\d\S+ )?(trace|debug|info|warn|error):? |^"level": ?([1-6]0)\b`)

var markedLevels = map[string]level{
	"trace": debug, "debug": debug, "10": debug, "20": debug, "info": info, "30": info,
	"warn": warning, "warning": warning, "40": warning, "error": serious, "50": serious, "60": serious,
}

// nodeWalk starts the debug lines of Node's default chain, which have no level.
const nodeWalk = "@aws-sdk/credential-provider-node - defaultProvider::"

// followsChainWalk knows the exception that Java or Node prints under a debug line for a provider that it passes over.
func followsChainWalk(above, line []byte) bool {
	if starts(line, "CredentialsProviderError: Unable to find environment") {
		return starts(above, nodeWalk)
	}
	return (starts(line, "software.amazon.awssdk.") || starts(line, "com.amazonaws.")) && bytes.IndexByte(above, '\n') == len(above)-1 &&
		bytes.Contains(above, []byte("Unable to load ")) && levelOf(string(above)) == debug
}

func levelOf(text string) level {
	if strings.HasPrefix(text, nodeWalk) {
		return debug
	}
	if len(text) > 5 && text[0] == 'I' && strings.Trim(text[1:5], "0123456789") == "" {
		return info
	}
	if at := strings.Index(text, `"level":`); at >= 0 {
		text = text[at:] // JSON may have it after the message.
	}
	if named := markedLevel().FindStringSubmatch(head(text, 80)); named != nil && levelWord(head(text, 80)) < warning {
		return markedLevels[strings.Join(named[1:], "")]
	}
	return levelWord(text)
}

// levelWord takes the first word that names a level, in capitals or as the value of a key.
func levelWord(text string) level {
	keyed := false
	for word := range strings.FieldsFuncSeq(text[:min(len(text), 160)], func(r rune) bool { return !isLetter(r) }) {
		if keyed {
			word = strings.ToUpper(word)
		}
		switch word {
		case "DEBUG", "TRACE", "FINE", "DBG", "dbug":
			return debug
		case "INFO", "INF", "INFORMATION":
			return info
		case "WARN", "WARNING":
			return warning
		case "ERROR", "FATAL", "SEVERE", "CRITICAL":
			return serious
		}
		keyed = word == "level" || word == "lvl" || word == "severity" || word == "levelname"
	}
	return unlevelled
}

func isLetter(r rune) bool { return r|0x20 >= 'a' && r|0x20 <= 'z' }
