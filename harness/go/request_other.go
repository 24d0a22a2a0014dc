//go:build !amd64

package isotrace

import "unsafe"

// Go is checked only on x86-64.
func request(code uintptr, start unsafe.Pointer, size uintptr, name *byte) {}
