package sys

import (
	"bytes"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestRawCallsAgree(t *testing.T) {
	const flags = unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL
	for name, raw := range map[string]func(uintptr, int, *byte, uintptr, uintptr, *byte, uintptr) int{
		"native": rawCall, "portable": portableRawCall,
	} {
		call := func(call uintptr, fd int, b []byte, flags uintptr) int {
			return raw(call, fd, unsafe.SliceData(b), uintptr(len(b)), flags, nil, 0)
		}
		t.Run(name, func(t *testing.T) {
			pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = unix.Close(pair[0]) }()
			want := func(what string, got, n int) {
				t.Helper()
				if got != n {
					t.Fatalf("%s: got %d, want %d", what, got, n)
				}
			}
			in := make([]byte, 8)
			want("nothing to read", call(unix.SYS_RECVFROM, pair[0], in, flags), -int(unix.EAGAIN))
			want("no bytes", call(unix.SYS_SENDTO, pair[1], nil, flags), 0)
			want("a send", call(unix.SYS_SENDTO, pair[1], []byte("shuttle"), flags), 7)
			want("a short buffer", call(unix.SYS_RECVFROM, pair[0], in[:3], flags), 3)
			want("the rest", call(unix.SYS_RECVFROM, pair[0], in[3:], flags), 4)
			if !bytes.Equal(in, []byte("shuttle\x00")) {
				t.Errorf("read %q", in)
			}
			if err := unix.Close(pair[1]); err != nil {
				t.Fatal(err)
			}
			want("the end", call(unix.SYS_RECVFROM, pair[0], in, flags), 0)
			want("a closed peer", call(unix.SYS_SENDTO, pair[0], in, flags), -int(unix.EPIPE))
			want("no socket", call(unix.SYS_SENDTO, -1, in, flags), -int(unix.EBADF))
		})
	}
}
