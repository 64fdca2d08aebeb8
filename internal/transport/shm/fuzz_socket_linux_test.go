//go:build !portable

package shm

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/arena"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/transport"
)

// What can come with a packet of FuzzSocket.
const (
	passNothing = iota
	passSegment
	passBlock
	passUnsealed
	passSocket
	passables
)

// FuzzSocket sends a listener any packets, each preceded in the script by what
// comes with it and its length, and then borrows from any place.
func FuzzSocket(f *testing.F) {
	const blockSize = 4096
	packet := func(passed byte, b []byte) []byte { return append([]byte{passed, byte(len(b))}, b...) }
	owner := new(conn)
	owner.ownUser = true
	hello, block := packet(passSegment, []byte(preamble+"name")), &arena.Block{ID: 1, Base: 100}
	f.Add(slices.Concat(hello, packet(passBlock, owner.blockPacket(packetMap, block)), packet(passNothing, []byte{packetBell})), uint64(1), uint64(200), uint16(300))
	f.Add(slices.Concat(hello, packet(passUnsealed, owner.blockPacket(packetMap, block)), packet(passNothing, owner.blockPacket(packetUnmap, block))), uint64(1), uint64(100), uint16(1))
	f.Add(slices.Concat(hello, packet(passBlock, owner.blockPacket(packetMap, new(arena.Block)))), uint64(0), uint64(0), uint16(1))
	f.Add(packet(passBlock, []byte(preamble)), uint64(0), uint64(0), uint16(0))

	var (
		fds  = [passables]int{passNothing: -1}
		mems [passables][]byte
	)
	for i, size := range map[int]int{passSegment: segmentSize, passBlock: blockSize} {
		var err error
		fds[i], mems[i], err = sys.NewShared(size, true)
		expect.OK(f, err)
	}
	for i := range blockSize {
		mems[passBlock][i] = byte(i%251 + 1)
	}
	fds[passUnsealed] = expect.Value(unix.MemfdCreate("unsealed", unix.MFD_CLOEXEC))(f)
	expect.OK(f, unix.Ftruncate(fds[passUnsealed], segmentSize))
	fds[passSocket] = expect.Value(socket())(f)
	l := expect.Value(loop.New(nil))(f)
	f.Cleanup(func() {
		l.Close()
		for i, fd := range fds {
			sys.Close(fd)
			sys.Unmap(mems[i])
		}
	})

	f.Fuzz(func(t *testing.T, script []byte, id, addr uint64, n uint16) {
		before, sockets := holdings(t), expect.Value(unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0))(t)
		log, c := new(pieceLog), newConn(&Transport{loop: l}, sockets[1])
		c.h = log
		lent := map[uint64]mapping{}
		for first := true; len(script) >= 2 && log.err == nil; first = false {
			passed, b := script[0]%passables, script[2:min(len(script), 2+int(script[1]))]
			script = script[2+len(b):]
			var rights []byte
			if passed != passNothing && len(b) > 0 { // Sendmsg would add a byte
				rights = unix.UnixRights(fds[passed])
			}
			expect.OK(t, unix.Sendmsg(sockets[0], b, rights, nil, 0))
			c.ready(loop.Readable)
			name, greets := strings.CutPrefix(string(b), preamble)
			if goesOn := len(b) > 0 && (!first || greets && passed == passSegment); goesOn != (log.err == nil) {
				t.Fatalf("after packet %q with descriptor %d: %v", b, passed, log.err)
			} else if first && goesOn && c.remote != name[:min(len(name), maxName)] {
				t.Fatalf("the caller %q is known as %q", name, c.remote)
			}
			if !first && len(b) >= blockPacketSize {
				id, base := binary.NativeEndian.Uint64(b[1:]), binary.NativeEndian.Uint64(b[9:])
				if delete(lent, id); b[0] == packetMap && id != 0 && len(lent) < maxBlocks {
					lent[id] = mapping{transport.Mapping{Mem: mems[passed]}, base}
				}
			}
		}
		if c.mem != nil {
			got, m := make([]byte, 1+int(n)), lent[id]
			offset := addr - m.base
			within := offset < segmentSize && int(offset)+len(got) <= len(m.Mem)
			if ok := c.Read(got, transport.Place{Addr: addr, Block: id}); ok != within || ok && !bytes.Equal(got, m.Mem[offset:][:len(got)]) {
				t.Fatalf("a loan within its block: %t; pulled: %t, %.16x", within, ok, got)
			}
		}
		c.Close()
		l.Poll()
		if sys.Close(sockets[0]); holdings(t) != before {
			t.Fatalf("descriptors and mappings went from %d to %d", before, holdings(t))
		}
	})
}

// holdings counts this process's descriptors, and its mappings of shared memory.
func holdings(t *testing.T) [2]int {
	return [2]int{len(expect.Value(os.ReadDir("/proc/self/fd"))(t)), bytes.Count(expect.Value(os.ReadFile("/proc/self/maps"))(t), []byte("memfd:"))}
}
