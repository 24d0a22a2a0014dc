package mine

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"isotrace"
)

// In each test, a secret passes through some work of the runtime's and is then used.

func secret() byte {
	value := byte(7)
	isotrace.Classify(&value)
	return value
}

func finish(t *testing.T, value byte) {
	if isotrace.Declassified(use(value))%7 != 0 {
		t.Error("the secret has changed")
	}
}

//go:noinline
func descend(depth int, value byte) byte {
	var frame [128]byte
	frame[depth%len(frame)] = value
	if depth > 0 {
		descend(depth-1, value)
	}
	return frame[depth%len(frame)]
}

func TestStackGrowth(t *testing.T) {
	key := [2]byte{1, 7}
	isotrace.Classify(key[1:])
	isotrace.Name("key", key[1:])
	before := uintptr(unsafe.Pointer(&key))
	public := descend(200, key[0])
	if uintptr(unsafe.Pointer(&key)) == before {
		t.Error("the stack has not moved")
	}
	finish(t, descend(800, key[public]))
}

func TestCollection(t *testing.T) {
	type node struct {
		word uint64
		next *node
	}
	var list *node
	for i := 0; i < 100; i++ {
		list = &node{uint64(secret()), list}
	}
	onStack := descend(400, secret()) // so that the stack shrinks
	runtime.GC()
	finish(t, byte(list.next.word))
	list = nil
	runtime.GC()
	for i := 0; i < 100; i++ { // in memory that held secrets
		if list = (&node{next: list}); list.word != 0 {
			t.Error("new memory is not empty")
		}
	}
	finish(t, onStack)
}

func TestChannels(t *testing.T) {
	direct, buffered := make(chan byte), make(chan byte, 1)
	go func() { buffered <- <-direct }()
	direct <- secret()
	select {
	case value := <-buffered:
		finish(t, value)
	case <-direct:
	}
}

func TestGoroutines(t *testing.T) {
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(1)
		go func(value byte) {
			defer group.Done()
			runtime.Gosched()
			finish(t, value)
		}(secret())
	}
	group.Wait()
}

func TestMaps(t *testing.T) {
	values := map[int]byte{0: secret()}
	for i := 1; i < 200; i++ {
		values[i] = values[i-1]
	}
	finish(t, values[199])
}

func TestAppend(t *testing.T) {
	values := []byte{secret()}
	for i := 0; i < 3000; i++ {
		values = append(values, values[i])
	}
	finish(t, values[3000])
}

func TestTimers(t *testing.T) {
	value, passed := secret(), make(chan byte)
	time.AfterFunc(time.Millisecond, func() { passed <- value })
	time.Sleep(2 * time.Millisecond)
	finish(t, <-passed)
}

func TestRecovery(t *testing.T) {
	finish(t, func() (value byte) {
		defer func() { value, _ = secret(), recover() }()
		panic("to be recovered")
	}())
}

func TestLongLoop(t *testing.T) {
	value := secret()
	for i := 0; i < 1<<17; i++ {
		value += byte(i) * 2
	}
	finish(t, value)
}

// The loop makes no call, and on one processor nothing but a signal lets it end.
func TestPreemption(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var stop atomic.Bool
	value := secret()
	time.AfterFunc(time.Millisecond, func() { stop.Store(true) })
	for !stop.Load() {
		value = -(^value) - 1
	}
	finish(t, value)
}
