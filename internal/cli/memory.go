package cli

import (
	"os"
	"runtime/debug"
)

// How far, in percent, the heap may grow between collections. Go's own 100 suits
// the reading of files, which keeps every core busy.
const (
	// growthWhileWaiting is for a live run, which mostly waits for AWS.
	growthWhileWaiting = 50
	// growthWhileRepairing is for fix and migrate, which judge on one core and hold several copies of the facts.
	growthWhileRepairing = 30
)

// limitHeapGrowth spends idle processor time to save memory, unless the user has set GOGC.
func limitHeapGrowth(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
