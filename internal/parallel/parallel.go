// Package parallel runs independent work a few items at a time.
package parallel

import (
	"runtime"
	"sync"
)

// Cores is the width for work that waits for nothing but the processor.
func Cores() int { return runtime.GOMAXPROCS(0) }

// Each calls do for every item, at most width at a time, and waits for all.
func Each[T any](items []T, width int, do func(index int, item T)) {
	var workers sync.WaitGroup
	slots := make(chan struct{}, width)
	for i, item := range items {
		slots <- struct{}{}
		workers.Go(func() {
			defer func() { <-slots }()
			do(i, item)
		})
	}
	workers.Wait()
}
