package mine

import (
	"runtime"
	"testing"

	"isotrace"
)

// Goroutines wait here with equal calls, and their stacks move, before one of them leaks.
//
//go:noinline
func compare(t *testing.T, isSecret bool) {
	mine := make(tag, 24)
	if isSecret {
		isotrace.Classify(mine)
	}
	t.Parallel()
	for depth := 50; depth < 400; depth *= 2 {
		runtime.Gosched()
		descend(depth, 0)
		if isotrace.Declassified(mine.equal([]byte{23: 1})) {
			t.Error("the tags are equal")
		}
	}
}

func TestPublicFirst(t *testing.T)  { compare(t, false) }
func TestSecret(t *testing.T)       { compare(t, true) }
func TestPublicSecond(t *testing.T) { compare(t, false) }

func TestSubtests(t *testing.T) {
	t.Run("public", func(t *testing.T) { compare(t, false) })
	t.Run("secret", func(t *testing.T) { compare(t, true) })
}

func TestPublicSubtest(t *testing.T) {
	t.Run("public", func(t *testing.T) { compare(t, false) })
}
