package isotrace

import (
	"fmt"
	"math/big"
	"strings"
	"testing"
	"unsafe"
)

func TestExtent(t *testing.T) {
	words := make([]uint64, 3, 8)
	var record struct {
		a [3]uint16
		b complex128
	}
	for _, c := range []struct {
		data  any
		start unsafe.Pointer
		size  uintptr
	}{
		{words[1:], unsafe.Pointer(&words[1]), 16},
		{&words[2], unsafe.Pointer(&words[2]), 8},
		{&record, unsafe.Pointer(&record), unsafe.Sizeof(record)},
		{[]byte(nil), nil, 0},
	} {
		if start, size := bytesOf(c.data); start != c.start || size != c.size {
			t.Errorf("%T: %d bytes at %p", c.data, size, start)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		data any
		why  string
	}{
		{[4]byte{}, "kind array"},
		{"key", "kind string"},
		{nil, "kind invalid"},
		{(*int)(nil), "is nil"},
		{new([]byte), "[]uint8 holds a pointer"},
		{big.NewInt(1), "big.Int holds a pointer"},
		{[][1]string{}, "[1]string holds a pointer"},
	} {
		func() {
			defer func() {
				if said := fmt.Sprint(recover()); !strings.Contains(said, c.why) {
					t.Errorf("%T: %s", c.data, said)
				}
			}()
			Classify(c.data)
		}()
	}
}

func TestNothingEscapesOrChanges(t *testing.T) {
	allocations := testing.AllocsPerRun(1, func() {
		key := [4]byte{1, 2, 3, 4}
		Classify(&key)
		Name("half", key[2:])
		Keep(key[:])
		Declassify(key[:1])
		if Declassified(key) != [4]byte{1, 2, 3, 4} {
			t.Error("the key has changed")
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
