package standin

import (
	"sync"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// controls are the stand-in's own functions, set by [Load].
var controls struct {
	sync.Mutex
	fail   func(call string, result int32)
	calls  func(call string) int32
	held   func() int32
	settle func()
}

// Load has this process use the stand-in for good. It must come before the first use
// of CUDA, and works because the loader knows a library that it has by its soname.
func Load(t testing.TB) {
	t.Helper()
	if Real() {
		return
	}
	controls.Lock()
	defer controls.Unlock()
	if controls.fail == nil {
		expect.OK(t, open(library(t)))
	}
}

// Fail has a call, named without a suffix such as _v2, return a CUresult until the test
// ends or the result is set to zero. The test must not be parallel. It implies [Only] and [Load].
func Fail(t testing.TB, call string, result int) {
	t.Helper()
	Only(t)
	Load(t)
	controls.fail(call, int32(result))
	t.Cleanup(func() { controls.fail(call, 0) })
}

// Calls returns how often this process has made a call. It is zero with the real driver.
func Calls(t testing.TB, call string) int {
	t.Helper()
	if Load(t); Real() {
		return 0
	}
	return int(controls.calls(call))
}

// Held returns how many streams, allocations and opened handles this process has. It is zero with the real driver.
func Held(t testing.TB) int {
	t.Helper()
	if Load(t); Real() {
		return 0
	}
	return int(controls.held())
}

// Settle makes every copy that this process has started, as time would on a real device.
func Settle(t testing.TB) {
	t.Helper()
	if Load(t); !Real() {
		controls.settle()
	}
}
