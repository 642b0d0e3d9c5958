package document

import (
	"bytes"
	"fmt"
	"io"

	"github.com/irsactl/irsactl/internal/policy"
)

// The limits on a document.
const (
	MaxPipedValue = 48 << 20
	MaxYAMLObject = 16 << 20
	MaxDepth      = 200
	// MaxObjects is ten times what a cluster of 15,000 pods has.
	MaxObjects = 300_000
	// MaxMembers is for the top of a document, where what irsactl reads has a dozen.
	MaxMembers = 10_000
	// MaxValues is for one YAML object, which takes some 200 bytes for each.
	MaxValues = 1_000_000
	// MaxPolicyText leaves room for any indentation.
	MaxPolicyText = 1 << 20
)

// lineReader counts the lines that have passed, in reads small enough that what
// a decoder has buffered is quick to count back.
type lineReader struct {
	source io.Reader
	lines  int
	// sinceValue is how much has been read for the value in hand.
	sinceValue int
	limit      Limit
}

// Limit caps one value, so that it is refused before it is in memory.
type Limit struct {
	bytes int
	err   error
}

var (
	// NoLimit is for a file, whose size is known.
	NoLimit = Limit{}
	// PipeLimit is for a stream, which may never end.
	PipeLimit   = Limit{MaxPipedValue, fmt.Errorf("one value is larger than the limit of %d MiB for a pipe; save it to a file", MaxPipedValue>>20)}
	policyLimit = Limit{MaxPolicyText, fmt.Errorf("the policy is larger than the limit of %d characters", policy.MaxSize)}
)

func (r *lineReader) Read(p []byte) (int, error) {
	if r.sinceValue > r.limit.bytes && r.limit.err != nil {
		return 0, r.limit.err
	}
	n, err := r.source.Read(p[:min(len(p), 16<<10)])
	r.lines += bytes.Count(p[:n], []byte{'\n'})
	r.sinceValue += n
	return n, err
}
