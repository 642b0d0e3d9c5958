package finding

import (
	"fmt"
)

// Span words a number of seconds in its one largest unit.
func Span(seconds int64) string {
	seconds = max(seconds, -seconds)
	count, unit := seconds, "second"
	switch {
	case seconds >= 2*24*60*60:
		count, unit = seconds/(24*60*60), "day"
	case seconds >= 2*60*60:
		count, unit = seconds/(60*60), "hour"
	case seconds >= 2*60:
		count, unit = seconds/60, "minute"
	}
	return Count(int(count), unit)
}

// Count puts a number before a noun that takes an s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
