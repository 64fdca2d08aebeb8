//go:build linux && (amd64 || arm64) && !portable

package ccall

import (
	"fmt"
	"math/bits"
	"strings"
	"sync"
	"testing"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

var (
	frame   Frame
	address = unix.RawSockaddrInet4{Family: unix.AF_INET, Addr: [4]byte{127, 0, 0, 1}}
	message = [...]byte{'w', 'e', 'f', 't'}
)

// The result of sendto depends on each of its six arguments.
func TestCallPassesSixArguments(t *testing.T) {
	libc := expect.Value(purego.Dlopen("libc.so.6", purego.RTLD_NOW))(t)
	sendto := expect.Value(purego.Dlsym(libc, "sendto"))(t)
	fd := expect.Value(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0))(t)
	defer sys.Close(fd)
	expect.OK(t, unix.Bind(fd, &unix.SockaddrInet4{Addr: address.Addr}))
	port := uint16(expect.Value(unix.Getsockname(fd))(t).(*unix.SockaddrInet4).Port)
	address.Port = bits.ReverseBytes16(port)

	send := func(flags, size uintptr) int32 {
		return frame.Call(sendto, uintptr(fd), uintptr(sys.Address(&message)), 3, flags, uintptr(sys.Address(&address)), size)
	}
	if n := send(0, unix.SizeofSockaddrInet4); n != 3 {
		t.Fatalf("sendto returned %d", n)
	}
	got := make([]byte, 8)
	if got = got[:expect.Value(unix.Read(fd, got))(t)]; string(got) != "wef" {
		t.Errorf("%q arrived", got)
	}
	if oob, short := send(unix.MSG_OOB, unix.SizeofSockaddrInet4), send(0, 1); oob != -1 || short != -1 {
		t.Errorf("sendto returned %d for a bad flag, and %d for a short address", oob, short)
	}
	if n := testing.AllocsPerRun(10, func() { send(0, 1) }); n != 0 {
		t.Errorf("a call allocates %v times", n)
	}
}

// With more goroutines than processors, many come back from C on another thread.
func TestAFailureKeepsItsReason(t *testing.T) {
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			name := fmt.Sprint("absent_", i, "_")
			for range 500 {
				_, unopened := Open(name, purego.RTLD_NOW)
				_, unfound := Symbol(purego.RTLD_DEFAULT, name)
				if !strings.Contains(fmt.Sprint(unopened), name) || !strings.Contains(fmt.Sprint(unfound), name) {
					t.Errorf("%s: %v; %v", name, unopened, unfound)
					return
				}
			}
		})
	}
	wg.Wait()
}
