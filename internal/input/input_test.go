package input

import (
	"io"
	"strings"
	"testing"
)

func TestALimitAllowsItsLastByte(t *testing.T) {
	const limit = 1 << 10
	for size, refused := range map[int]bool{limit: false, limit + 1: true} {
		text := strings.Repeat("x", size)
		_, whole := ReadAll(strings.NewReader(text), "f", limit)
		_, streamed := io.ReadAll(Capped(strings.NewReader(text), "f", limit))
		for _, err := range []error{whole, streamed} {
			if (err != nil) != refused || refused && err.Error() != "f is larger than the limit of 1 KiB" {
				t.Errorf("%d bytes: got %v", size, err)
			}
		}
	}
}

func TestTextFollowsTheByteOrderMark(t *testing.T) {
	for _, saved := range []string{"a", "\xef\xbb\xbfa", "\xff\xfea\x00", "\xfe\xff\x00a"} {
		if got, err := io.ReadAll(Text(strings.NewReader(saved))); err != nil || string(got) != "a" {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
}
