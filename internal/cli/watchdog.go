package cli

import (
	"sync"
	"time"
)

// judgingTime is what a run gets after --timeout, to report on what it has read.
const judgingTime = 2 * time.Second

// watchdog ends a run that is past --timeout in work that takes no context, such as judging a policy.
type watchdog struct {
	// expired is closed when the run is to be abandoned.
	expired chan struct{}

	mu    sync.Mutex
	timer *time.Timer
	limit time.Duration
	// pausable is whether the limit is only the default, which is not meant for the user's own files and pipes.
	pausable bool
	fired    bool
}

func (w *watchdog) start(limit time.Duration, given bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limit, w.pausable = limit+judgingTime, !given
	w.timer = time.AfterFunc(w.limit, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.timer != nil && !w.fired {
			w.fired = true
			close(w.expired)
		}
	})
}

// pause stops the clock until the function that it returns is called.
func (w *watchdog) pause() (resume func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if timer := w.timer; w.pausable && timer != nil && timer.Stop() {
		return func() { timer.Reset(w.limit) }
	}
	return func() {}
}

// stop reports false if the run has already been abandoned, and must print nothing.
func (w *watchdog) stop() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	return !w.fired
}
