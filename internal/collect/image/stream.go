package image

import (
	"bufio"
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const bufferSize = 128 << 10

// unpack goes by content, since saved images mislabel their layers.
func unpack(r io.Reader) (io.ReadCloser, error) {
	packed := bufio.NewReaderSize(r, bufferSize)
	// An error comes again with the next read.
	magic, _ := packed.Peek(4)
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return gzip.NewReader(packed)
	case string(magic) == "\x28\xb5\x2f\xfd":
		decoder, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(packed), nil
}

// skipPast reads up to the end of the next marker, and reports whether there was one.
func skipPast(r *bufio.Reader, marker string) bool {
	for {
		if _, err := r.Peek(len(marker)); err != nil {
			return false
		}
		window, _ := r.Peek(r.Buffered())
		if at := bytes.Index(window, []byte(marker)); at >= 0 {
			_, _ = r.Discard(at + len(marker))
			return true
		}
		_, _ = r.Discard(len(window) - len(marker) + 1)
	}
}
