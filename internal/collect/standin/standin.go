// Package standin makes texts of the real shape for values that AWS chooses when a change is
// applied, so that expressions over them can be evaluated before it is.
//
// Evaluate once with each set of a Pair, and accept a result only if both sets Reveal the same
// text. The sets differ in every position, so a part of a stand-in, or a hash of one, is found out.
package standin

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/irsactl/irsactl/internal/facts"
)

// An address is written as its number in base 5: with 0 to 4 by one set, and 5 to 9 by the other.
const (
	numberBase   = 5
	numberDigits = 10
)

// kind is a sort of stand-in: how it starts in each set, and what it stands for.
type kind struct {
	starts [2]string
	// name is empty if the start is followed by the number of an address.
	name string
}

var (
	issuerID  = kind{starts: [2]string{"C3A0B41C2A4B03C1A2B4C0", "F8D5E96F7D9E58F6D7E9F5"}}
	suffix    = kind{starts: [2]string{"2041031402314203", "7596586957869758"}}
	accountID = kind{starts: [2]string{"430214403122", "985769958677"}, name: "account"}
	region    = kind{starts: [2]string{"qx-standin-8", "zv-notchosen-9"}, name: "region"}
	kinds     = [...]*kind{&issuerID, &suffix, &accountID, &region}
)

// Set is one of two sets of stand-ins. It is safe for concurrent use.
type Set struct {
	side      int
	addresses *addresses
}

// addresses numbers the addresses, alike for both sets.
type addresses struct {
	lock    sync.Mutex
	numbers map[string]int
	inOrder []string
}

// Pair returns the two sets.
func Pair() [2]*Set {
	shared := &addresses{numbers: map[string]int{}}
	return [2]*Set{{side: 0, addresses: shared}, {side: 1, addresses: shared}}
}

// Issuer is the OIDC issuer URL of the new cluster at an address.
func (s *Set) Issuer(address, region string) string {
	domain := "amazonaws.com"
	if strings.HasPrefix(region, "cn-") {
		domain += ".cn"
	}
	return "https://oidc.eks." + region + "." + domain + "/id/" + issuerID.text(s.side, s.addresses.number(address))
}

// Suffix is the 26 characters that Terraform adds to a name prefix.
func (s *Set) Suffix(address string) string {
	return suffix.text(s.side, s.addresses.number(address))
}

// AccountID is for an account that nothing names.
func (s *Set) AccountID() string { return accountID.starts[s.side] }

// Region is for a region that nothing names.
func (s *Set) Region() string { return region.starts[s.side] }

// Holds reports whether text holds a whole stand-in of this set.
func (s *Set) Holds(text string) bool {
	_, found := next(text, s.side)
	return found
}

// Reveal replaces each stand-in of this set by its Pending name.
func (s *Set) Reveal(text string) string {
	return s.replace(text, func(found match) string {
		if found.kind.name != "" {
			return facts.Pending(found.kind.name)
		}
		if address, isKnown := s.addresses.at(found.number); isKnown {
			return facts.Pending(address)
		}
		return facts.AfterApply
	})
}

// Twin replaces each stand-in of this set by that of the other.
func (s *Set) Twin(text string) string {
	return s.replace(text, func(found match) string { return found.kind.text(1-s.side, found.number) })
}

// Span returns where the first stand-in of either set starts in text, and where the last ends.
func Span(text string) (start, end int, found bool) {
	start = len(text)
	for side := range 2 {
		for offset := 0; ; {
			one, more := next(text[offset:], side)
			if !more {
				break
			}
			start, end, found = min(start, offset+one.start), max(end, offset+one.end), true
			offset += one.end
		}
	}
	return start, end, found
}

func (s *Set) replace(text string, with func(match) string) string {
	var done strings.Builder
	for {
		one, found := next(text, s.side)
		if !found {
			return done.String() + text
		}
		done.WriteString(text[:one.start])
		done.WriteString(with(one))
		text = text[one.end:]
	}
}

type match struct {
	kind               *kind
	start, end, number int
}

func next(text string, side int) (match, bool) {
	for at := range len(text) {
		for _, k := range kinds {
			start := k.starts[side]
			if text[at] != start[0] || !strings.HasPrefix(text[at:], start) {
				continue
			}
			end := at + len(start)
			if k.name != "" {
				return match{kind: k, start: at, end: end}, true
			}
			if number, ok := readNumber(text[end:], side); ok {
				return match{kind: k, start: at, end: end + numberDigits, number: number}, true
			}
		}
	}
	return match{}, false
}

func (k *kind) text(side, number int) string {
	if k.name != "" {
		return k.starts[side]
	}
	digits := fmt.Sprintf("%0*s", numberDigits, strconv.FormatInt(int64(number), numberBase))
	return k.starts[side] + strings.Map(func(digit rune) rune { return digit + rune(side*numberBase) }, digits)
}

func readNumber(text string, side int) (number int, ok bool) {
	if len(text) < numberDigits {
		return 0, false
	}
	for at := range numberDigits {
		digit := int(text[at]) - '0' - side*numberBase
		if digit < 0 || digit >= numberBase {
			return 0, false
		}
		number = number*numberBase + digit
	}
	return number, true
}

func (a *addresses) number(address string) int {
	a.lock.Lock()
	defer a.lock.Unlock()
	number, isKnown := a.numbers[address]
	if !isKnown {
		number = len(a.inOrder)
		a.numbers[address] = number
		a.inOrder = append(a.inOrder, address)
	}
	return number
}

func (a *addresses) at(number int) (string, bool) {
	a.lock.Lock()
	defer a.lock.Unlock()
	if number >= len(a.inOrder) {
		return "", false
	}
	return a.inOrder[number], true
}
