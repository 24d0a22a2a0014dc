package mine

import (
	"os"
	"testing"

	"isotrace"
)

var key [8]byte

// If IDLE is set, its work is not done.
func TestIdle(t *testing.T) {
	isotrace.Classify(&key)
	if os.Getenv("IDLE") == "" {
		isotrace.Keep(&key)
	}
}

//go:noinline
func leaveOnStack() {
	var secrets [2048]byte
	isotrace.Classify(&secrets)
	isotrace.Keep(&secrets)
}

//go:noinline
func take(*[8]*int) {}

// The stack moves while `pointers` is not set, and holds what the last call left there.
//
//go:noinline
func growBeforeSetting(goesOn bool) {
	descend(800, 0)
	if goesOn {
		var pointers [8]*int
		take(&pointers)
	}
}

func TestResidue(t *testing.T) {
	descend(30, 0)
	leaveOnStack()
	growBeforeSetting(false)
}
