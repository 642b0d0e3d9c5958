package parallel

import (
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestEachFillsItsWidthAndNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		items, got := []int{1, 2, 3, 4, 5, 6, 7}, make([]int, 7)
		release, done := make(chan struct{}), make(chan struct{})
		var started atomic.Int32
		go func() {
			defer close(done)
			Each(items, 3, func(i, item int) {
				started.Add(1)
				<-release
				got[i] = item
			})
		}()
		synctest.Wait()
		if started.Load() != 3 {
			t.Errorf("%d ran at once", started.Load())
		}
		close(release)
		if <-done; !slices.Equal(got, items) {
			t.Errorf("got %v", got)
		}
	})
}
