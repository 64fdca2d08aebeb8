package suite

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

func allocate(t *testing.T, size int) *weft.Buffer {
	t.Helper()
	b := must(weft.Alloc(size))(t)
	t.Cleanup(func() { _ = b.Free() }) // the test may have
	return b
}

// forbidProcessReads makes process_vm_readv fail in this process, as a container's filter does.
func forbidProcessReads() error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_PROCESS_VM_READV, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, err := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program))); err != 0 {
		return err
	}
	return nil
}

// borrowed returns the address ranges of this process's read-only mappings of Weft's memory.
func borrowed(t *testing.T) (ranges [][2]uintptr) {
	for line := range strings.Lines(string(must(os.ReadFile("/proc/self/maps"))(t))) {
		if strings.Contains(line, " r--s ") && strings.Contains(line, "memfd:weft") {
			var r [2]uintptr
			must(fmt.Sscanf(line, "%x-%x", &r[0], &r[1]))(t)
			ranges = append(ranges, r)
		}
	}
	return ranges
}

func eachOverSHM(t *testing.T, test func(*testing.T, kind)) {
	for _, k := range faultKinds(t) {
		if k.path == "shm" {
			t.Run(faultName(k), func(t *testing.T) { test(t, k) })
		}
	}
}

func TestTransfersOutOfAllocatedAndOrdinaryMemoryWithProcessReadsForbidden(t *testing.T) {
	faultEachKind(t, func(t *testing.T, k kind) {
		want := faultPattern(1, 3*large)
		c := spawn(t, func(parent *childPipe) {
			childTell(parent, forbidProcessReads() == nil)
			n, mem := parent.link(k, setup{}), make([]byte, len(want))
			childTell(parent, n.expose(t, mem))
			for range 2 {
				got := make([]byte, len(want))
				check(t, n.Read(bounded(t), n.peer, childHear[weft.RemoteRegion](parent), 0, got))
				wantBytes(t, got, want)
				n.expect(t, 0, want)
				wantBytes(t, mem, want)
				clear(mem)
				n.observe()
				parent.proceed()
			}
		})
		testenv.Need(t, childHear[bool](c.childPipe), "needs seccomp filters")
		allocated := allocate(t, len(want)+5).Bytes()[5:]
		copy(allocated, want)
		n := c.link(k, setup{})
		region := childHear[weft.RemoteRegion](c.childPipe)
		for _, source := range [][]byte{want, allocated} {
			childTell(c.childPipe, n.expose(t, source))
			check(t, n.Write(bounded(t), n.peer, region, 0, source))
			check(t, n.Send(bounded(t), n.peer, 0, source))
			c.await()
		}
	})
}

// With the sender frozen and process_vm_readv forbidden, only a mapping is left.
func TestAllocatedMemoryIsCopiedWithoutSenderOrSystemCall(t *testing.T) {
	eachOverSHM(t, func(t *testing.T, k kind) {
		want := faultPattern(1, 8*large)
		c := spawn(t, func(parent *childPipe) {
			childTell(parent, forbidProcessReads() == nil)
			n := parent.link(k, setup{})
			n.expect(t, faultLast, nil)
			parent.await()
			n.expect(t, 0, want)
			wantEqual(t, "mappings", len(borrowed(t)), 1)
			parent.proceed()
		})
		testenv.Need(t, childHear[bool](c.childPipe), "needs seccomp filters")
		buf := allocate(t, len(want)).Bytes()
		copy(buf, want)
		n := c.link(k, setup{})
		n.send(t, weft.Op{Buf: buf, Flags: weft.Tagged})
		check(t, n.Send(bounded(t), n.peer, faultLast, nil))
		thaw := k.freeze(t, n)
		c.proceed()
		c.await()
		thaw()
		n.succeed(t, 1)
	})
}

func TestPeersMappingsAreReadOnlyAndGoAfterFree(t *testing.T) {
	const count, size = 300, 128 << 10
	eachOverSHM(t, func(t *testing.T, k kind) {
		c := spawn(t, func(parent *childPipe) {
			n := parent.link(k, setup{})
			for i := range uint64(count) {
				n.expect(t, i, faultPattern(i, size))
			}
			ranges := borrowed(t)
			wantEqual(t, "mappings", len(ranges), count)
			_, _, err := unix.Syscall(unix.SYS_MPROTECT, ranges[0][0], ranges[0][1]-ranges[0][0], unix.PROT_READ|unix.PROT_WRITE)
			wantError(t, err, unix.EACCES)
			parent.proceed()
			eventually(t, "the mappings have gone", func() bool { return len(borrowed(t)) == 0 })
			parent.proceed()
		})
		var buffers []*weft.Buffer
		for i := range uint64(count) {
			buffers = append(buffers, allocate(t, size))
			copy(buffers[i].Bytes(), faultPattern(i, size))
		}
		n := c.link(k, setup{})
		for i, b := range buffers {
			check(t, n.Send(bounded(t), n.peer, uint64(i), b.Bytes()))
		}
		c.await()
		c.stop() // so that the news backs up
		for _, b := range buffers {
			check(t, b.Free())
		}
		c.resume()
		c.await()
		wantError(t, buffers[0].Free(), weft.ErrBadState)
	})
}
