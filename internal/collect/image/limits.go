package image

import (
	"context"
	"fmt"
	"io"
)

// The limits on one image. Past any of them it is not checked.
const (
	MaxLayers = 256
	// MaxLayerBytes counts what a layer unpacks to, with the archives inside it.
	MaxLayerBytes = 32 << 30
	MaxLayerFiles = 2_000_000
	// MaxExpansion is how many times its packed size a layer may unpack to, beyond freeBytes.
	MaxExpansion = 200
	freeBytes    = 1 << 30
	// MaxNesting counts compressed archives, or indexes, within one another.
	MaxNesting = 4
	// MaxMetadata is the size of a manifest or of a file that describes packages.
	MaxMetadata = 16 << 20
	MaxPackages = 10_000
	// maxWindow is the memory that a zstd stream may ask for.
	maxWindow = 128 << 20
)

// limitError says which limit was passed.
type limitError string

func (e limitError) Error() string { return string(e) }

func pastLimit(limit int64, unit string) error {
	return limitError(fmt.Sprintf("it is past the limit of %d %s", limit, unit))
}

// budget stops the unpacking of one layer when it runs away or is cancelled.
type budget struct {
	ctx              context.Context
	packed, unpacked int64
}

func (b *budget) check() error {
	switch {
	case b.unpacked > MaxLayerBytes:
		return pastLimit(MaxLayerBytes>>30, "GiB in a layer")
	case b.unpacked > freeBytes+MaxExpansion*b.packed:
		return pastLimit(MaxExpansion, "times its packed size")
	}
	return b.ctx.Err()
}

// metered charges what is read to one of a budget's counts.
type metered struct {
	io.Reader
	budget *budget
	count  *int64
}

func (m metered) Read(p []byte) (int, error) {
	if err := m.budget.check(); err != nil {
		return 0, err
	}
	n, err := m.Reader.Read(p)
	*m.count += int64(n)
	return n, err
}

func (b *budget) charge(r io.Reader) io.Reader { return metered{r, b, &b.unpacked} }

func readMetadata(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r, MaxMetadata+1))
	if len(text) > MaxMetadata {
		return nil, pastLimit(MaxMetadata>>20, "MiB in a file of metadata")
	}
	return text, err
}
