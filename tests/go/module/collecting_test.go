//go:build collecting

package mine

import (
	"runtime"
	"sync/atomic"
	"testing"
)

func TestCollectingMeanwhile(t *testing.T) {
	var stop atomic.Bool
	value := secret()
	go func() { runtime.GC(); stop.Store(true) }()
	for !stop.Load() {
		value = -(^value) - 1
	}
	finish(t, value)
}
