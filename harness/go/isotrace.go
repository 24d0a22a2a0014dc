// Package isotrace marks secrets for isotrace, the constant-time checker. Outside a check it marks
// nothing. A test marks its own secrets, and runs with `go test -exec "isotrace test"`:
//
//	tag := [16]byte{7}
//	isotrace.Classify(&tag)
//	if isotrace.Declassified(subtle.ConstantTimeCompare(tag[:], guess)) == 1 {
//
// An argument `data` is a slice or a pointer, to values that hold no pointer. Anything else panics,
// in a check or not. No call moves its argument to the heap.
package isotrace

import (
	"reflect"
	"unsafe"
)

// The codes of isotrace's requests.h.
const (
	classify   = 0x4d430001
	declassify = 0x4d430002
	keep       = 0x49540005
	named      = 0x49540007
)

const nameBytes = 48

// Classify makes these bytes secret. Copies that were made before stay public.
func Classify(data any) {
	start, size := bytesOf(data)
	request(classify, start, size, nil)
}

// Declassify makes these bytes public from here on.
func Declassify(data any) {
	start, size := bytesOf(data)
	request(declassify, start, size, nil)
}

// Declassified returns a public copy of a value that holds no pointer.
func Declassified[T any](value T) T {
	Declassify(&value)
	return value
}

// Name has findings call these bytes by the first 48 bytes of name. It changes no verdict.
// Call it after Classify: a name that came first would stay behind if the stack moved.
func Name(name string, data any) {
	var text [nameBytes + 1]byte
	copy(text[:nameBytes], name)
	start, size := bytesOf(data)
	request(named, start, size, &text[0])
}

// Keep makes the compiler produce these bytes. It deletes work that nothing uses.
func Keep(data any) {
	start, size := bytesOf(data)
	request(keep, start, size, nil)
}

// The start stays a pointer, so that it moves with the stack.
func bytesOf(data any) (start unsafe.Pointer, size uintptr) {
	value, count := reflect.ValueOf(data), 1
	switch {
	case value.Kind() == reflect.Slice:
		count = value.Len()
	case value.Kind() != reflect.Pointer:
		panic("isotrace: pass a slice or a pointer, not a value of kind " + value.Kind().String())
	case value.IsNil():
		panic("isotrace: the pointer is nil")
	}
	element := reflect.TypeOf(data).Elem()
	if holdsPointer(element) {
		panic("isotrace: " + element.String() + " holds a pointer: pass the data that it points to")
	}
	return value.UnsafePointer(), uintptr(count) * element.Size()
}

// Marking a slice's header or a big.Int would leave the data behind it as it was.
func holdsPointer(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return holdsPointer(t.Elem())
	case reflect.Struct:
		for i := 0; i < t.NumField(); i++ {
			if holdsPointer(t.Field(i).Type) {
				return true
			}
		}
		return false
	}
	return t.Kind() > reflect.Complex128 // the last of the numbers
}
