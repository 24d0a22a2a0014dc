package isotrace

import "unsafe"

// The compiler must assume that this reads and writes the bytes. The stack cannot move meanwhile:
// assembly is never preempted, and this has no stack check.
//
//go:noescape
func request(code uintptr, start unsafe.Pointer, size uintptr, name *byte)
