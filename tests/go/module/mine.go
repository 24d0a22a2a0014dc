// Package mine has planted leaks, which are switched on by LEAK=1.
package mine

import (
	"bytes"
	"crypto/subtle"
	"os"
)

var leaks = os.Getenv("LEAK") == "1"

var table [256]byte

func lookUp[T ~byte](at T) byte {
	return table[at] // leak: inlined
}

//go:noinline
func use(secret byte) byte {
	if leaks {
		return lookUp(secret)
	}
	return secret ^ lookUp(byte(3))
}

type tag []byte

//go:noinline
func (t tag) equal(guess []byte) bool {
	if leaks {
		return bytes.Equal(t, guess) // leak: in the standard library
	}
	return subtle.ConstantTimeCompare(t, guess) == 1
}
