package job

import (
	"encoding/binary"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// serveStore acts as torchrun's store towards one client, and like that hangs up
// on what it does not expect.
func serveStore(conn net.Conn, store *sync.Map) {
	defer func() { _ = conn.Close() }()
	number := func(size int) uint64 {
		var b [8]byte
		if _, err := io.ReadFull(conn, b[:size]); err != nil {
			return 0xff
		}
		return binary.LittleEndian.Uint64(b[:])
	}
	text := func() string {
		b, _ := io.ReadAll(io.LimitReader(conn, int64(number(8))))
		return string(b)
	}
	if number(1) != 0 || number(4) != 0x3c85f7ce {
		return
	}
	for {
		var answer []byte
		switch request := number(1); {
		case request == 1:
			store.Store(text(), text())
		case request == 3:
			value, _ := store.Load(text())
			answer = append(binary.LittleEndian.AppendUint64(nil, uint64(len(value.(string)))), value.(string)...)
		case request == 5 && number(8) == 1:
			answer = []byte{1}
			if _, ok := store.Load(text()); ok {
				answer[0] = 0
			}
		default:
			return
		}
		_, _ = conn.Write(answer) // the next read fails too
	}
}

// The second job finds the address of the first in the store, as after a change
// of membership.
func TestStoreHoldsMasterPort(t *testing.T) {
	l, s := listen(t)
	go func() {
		var store sync.Map
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go serveStore(conn, &store)
		}
	}()
	s += "TORCHELASTIC_RUN_ID=none;TORCHELASTIC_RESTART_COUNT=0;TORCHELASTIC_USE_AGENT_STORE=True"
	failWith(t, weft.ErrTimedOut, "rank 0 never arrived", s.rank(within(t, 20*time.Millisecond), 1, 3))
	for range 2 {
		ctx := expect.Context(t)
		second, third := s.rank(ctx, 1, 3), s.rank(ctx, 2, 3)
		time.Sleep(5 * time.Millisecond)
		succeed(t, s.rank(ctx, 0, 3), second, third)
	}
}
