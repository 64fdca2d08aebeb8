//go:build !race

package progress

import (
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/testenv"
)

func TestOneThreadPreparesTheLockAtTheStart(t *testing.T) {
	const query, privateExpedited = 0, 1 << 3
	commands, _, err := unix.Syscall(unix.SYS_MEMBARRIER, query, 0, 0)
	testenv.Need(t, err == 0 && commands&privateExpedited != 0, "the kernel refuses membarrier")
	if !testenv.InNetNS(t) { // for a process that has not registered yet
		return
	}
	isRegistered := func() bool {
		_, _, err := unix.Syscall(unix.SYS_MEMBARRIER, privateExpedited, 0, 0)
		return err == 0
	}
	if isRegistered() {
		t.Fatal("the process is registered for membarrier before its first worker")
	}
	runtime.GOMAXPROCS(1)
	started(t)
	for deadline := time.Now().Add(10 * time.Second); !isRegistered(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("an idle worker has not registered for membarrier")
		}
	}
}
