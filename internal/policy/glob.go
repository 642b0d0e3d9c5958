package policy

// A pattern is text in which two reserved values stand for the wildcards, so
// that a literal * or ?, written ${*} or ${?}, stays apart from them.
type pattern []rune

const (
	anyRun rune = -1
	anyOne rune = -2
)

func compile(text string) pattern { return pattern(nil).appendGlob(text) }

func (p pattern) appendGlob(text string) pattern {
	for _, r := range text {
		switch {
		case r == '?':
			p = append(p, anyOne)
		case r != '*':
			p = append(p, r)
		default:
			p = append(p, anyRun)
		}
	}
	return p
}

// String spells the wildcards out, which is how an Equals operator reads them.
func (p pattern) String() string {
	text := make([]rune, len(p))
	for i, r := range p {
		switch r {
		case anyRun:
			text[i] = '*'
		case anyOne:
			text[i] = '?'
		default:
			text[i] = r
		}
	}
	return string(text)
}

func (p pattern) matches(value string) bool {
	text := []rune(value)
	at, lastRun, resume := 0, -1, 0
	for i := 0; i < len(text); {
		switch {
		case at < len(p) && p[at] == anyRun:
			lastRun, resume = at, i
			at++
		case at < len(p) && (p[at] == anyOne || p[at] == text[i]):
			at++
			i++
		case lastRun >= 0:
			resume++
			at, i = lastRun+1, resume
		default:
			return false
		}
	}
	for at < len(p) && p[at] == anyRun {
		at++
	}
	return at == len(p)
}

// Like reports whether value matches glob as under StringLike: * is any run of
// characters, and ? is any one.
func Like(glob, value string) bool { return compile(glob).matches(value) }
