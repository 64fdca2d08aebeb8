package netconn_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/nettest"

	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/testenv/providers"
	"github.com/weft-fabric/weft/netconn"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	providers.Each(t, func(t *testing.T, address string) {
		l := listen(t, nil, address)
		nettest.TestConn(t, func() (a, b net.Conn, stop func(), err error) {
			if a, err = netconn.Dial(t.Context(), l.Addr().String()); err == nil {
				b, err = l.Accept()
			}
			return a, b, func() { _, _ = a.Close(), b.Close() }, err
		})
	})
}

func wantAll(t *testing.T, c net.Conn, want []byte) {
	t.Helper()
	if got := expect.Value(io.ReadAll(c))(t); !bytes.Equal(got, want) {
		t.Fatalf("read %d bytes that are not the %d written", len(got), len(want))
	}
}

// fill writes data in pieces until that stays blocked, and returns how much went.
func fill(t *testing.T, c net.Conn, data []byte, piece int) (total int) {
	t.Helper()
	for total+piece <= len(data) {
		expect.OK(t, c.SetWriteDeadline(time.Now().Add(30*time.Millisecond)))
		n, err := c.Write(data[total:][:piece])
		if total += n; err != nil {
			wantTimeout(t, err, "write", os.ErrDeadlineExceeded)
			expect.OK(t, c.SetWriteDeadline(time.Time{}))
			return total
		}
	}
	t.Fatalf("wrote %d bytes that nobody read, and was not blocked", total)
	return total
}

func TestHalfClose(t *testing.T) {
	t.Parallel()
	providers.Each(t, func(t *testing.T, address string) {
		a, b := pair(t, address)
		expect.Value(a.Write([]byte("question")))(t)
		expect.OK(t, errors.Join(a.CloseWrite(), a.CloseWrite(), a.SetWriteDeadline(time.Time{})))
		wantOpError(t, errorOf(a.Write([]byte("more"))), "write", syscall.EPIPE)
		wantAll(t, b, []byte("question"))
		wantAll(t, b, nil)

		answer := pattern(3 << 20) // needs grants from the side that has ended its stream
		wait := background(func() error { return errors.Join(errorOf(b.Write(answer)), b.Close()) })
		wantAll(t, a, answer)
		expect.OK(t, wait())
	})
}

func TestCloseWriteEndsBlockedWrite(t *testing.T) {
	providers.Each(t, func(t *testing.T, address string) {
		a, b := pair(t, address)
		data, n := pattern(2<<20), 0
		wait := background(func() (err error) { n, err = a.Write(data); return err })
		expect.Value(b.Read(make([]byte, 1)))(t)
		expect.OK(t, a.CloseWrite())
		wantOpError(t, wait(), "write", syscall.EPIPE)
		wantAll(t, b, data[1:n])
	})
}

// Whatever Write has counted arrives, though Close returns before the first Read.
func TestBackPressureThenClose(t *testing.T) {
	t.Parallel()
	data := pattern(4 << 20)
	providers.Each(t, func(t *testing.T, address string) {
		for piece, limit := range map[int]int{1: 4096, 1000: 1 << 20, 5000: 1 << 20, 2 << 20: 1 << 20} {
			for _, warm := range []bool{false, true} {
				a, b := pair(t, address)
				if warm { // which takes the window to its full size
					wait := background(func() error { return errorOf(a.Write(data[:4<<20])) })
					expect.Value(io.CopyN(io.Discard, b, 4<<20))(t)
					expect.OK(t, wait())
				}
				n := fill(t, a, data, piece)
				if n > limit {
					t.Errorf("%d bytes went unread in writes of %d, want at most %d", n, piece, limit)
				}
				expect.OK(t, a.Close())
				wantAll(t, b, data[:n])
			}
		}
	})
}

func TestDeadlinesKeepTheStreamWhole(t *testing.T) {
	t.Parallel()
	data := pattern(6 << 20)
	// stumble moves all of buf by calls of any size that often run out of time.
	stumble := func(seed uint64, buf []byte, setDeadline func(time.Time) error, move func([]byte) (int, error)) error {
		random, timeouts := rand.New(rand.NewPCG(seed, 0)), 0
		for len(buf) > 0 {
			if random.IntN(40) == 0 {
				time.Sleep(time.Millisecond) // so that the other side has to wait
			}
			_ = setDeadline(time.Now().Add(time.Duration(random.IntN(100)) * time.Microsecond))
			n, err := move(buf[:min(len(buf), 1+random.IntN(1<<random.IntN(19)))])
			if buf = buf[n:]; errors.Is(err, os.ErrDeadlineExceeded) {
				timeouts++
			} else if err != nil {
				return err
			}
		}
		if timeouts == 0 {
			return errors.New("no deadline expired")
		}
		return setDeadline(time.Time{})
	}
	providers.Each(t, func(t *testing.T, address string) {
		a, b := pair(t, address)
		wait := background(func() error { return errors.Join(stumble(1, data, a.SetWriteDeadline, a.Write), a.Close()) })
		got := make([]byte, len(data))
		expect.OK(t, stumble(2, got, b.SetReadDeadline, b.Read))
		expect.OK(t, wait())
		if wantAll(t, b, nil); !bytes.Equal(got, data) {
			t.Fatal("the stream has changed")
		}
	})
}

func TestWritesAreNotMixed(t *testing.T) {
	const writers, size = 8, 100_000
	providers.Each(t, func(t *testing.T, address string) {
		a, b := pair(t, address)
		var group sync.WaitGroup
		defer group.Wait()
		for i := range byte(writers) {
			group.Go(func() { _, _ = a.Write(bytes.Repeat([]byte{i}, size)) })
		}
		got := make([]byte, size)
		for range writers {
			if expect.Value(io.ReadFull(b, got))(t); bytes.Count(got, got[:1]) != size {
				t.Error("one write is in the middle of another")
			}
		}
	})
}

func TestUseAfterClose(t *testing.T) {
	t.Parallel()
	providers.Each(t, func(t *testing.T, address string) {
		a, b := pair(t, address)
		buf := make([]byte, 1)
		fill(t, a, pattern(4<<20), 1<<20)
		reading := background(func() error { return errorOf(a.Read(buf)) })
		writing := background(func() error { return errorOf(a.Write(make([]byte, 1<<20))) })
		time.Sleep(5 * time.Millisecond) // either order must do, but this is the harder one
		expect.OK(t, a.Close())
		wantOpError(t, reading(), "read", net.ErrClosed)
		wantOpError(t, writing(), "write", net.ErrClosed)
		wantOpError(t, errorOf(a.Read(buf)), "read", net.ErrClosed)
		wantOpError(t, errorOf(a.Write(nil)), "write", net.ErrClosed)
		wantOpError(t, a.SetDeadline(time.Time{}), "set", net.ErrClosed)
		wantOpError(t, a.CloseWrite(), "close", net.ErrClosed)
		wantOpError(t, a.Close(), "close", net.ErrClosed)

		var err error
		expect.Eventually(t, "a write to the closed peer fails", func() bool { _, err = b.Write(buf); return err != nil })
		wantOpError(t, errorOf(b.Write(buf)), "write", syscall.EPIPE)
		expect.OK(t, b.Close())
	})
}

func TestNoAllocations(t *testing.T) {
	runs := 50
	if testenv.Race {
		runs = 1 // nothing can be counted
	}
	providers.Each(t, func(t *testing.T, address string) {
		for _, size := range []int{1, 3000, 300_000} {
			a, b := pair(t, address)
			wait := background(func() error { return errorOf(io.Copy(b, io.LimitReader(b, 1<<62))) })
			buf := make([]byte, size)
			exchange := func() {
				_ = a.SetDeadline(time.Now().Add(expect.Patience))
				for rest := buf; len(rest) > 0; rest = rest[min(len(rest), 32<<10):] {
					piece := rest[:min(len(rest), 32<<10)]
					if err := errors.Join(errorOf(a.Write(piece)), errorOf(io.ReadFull(a, piece))); err != nil {
						t.Fatal(err)
					}
				}
			}
			for range min(100, 4<<20/size) {
				exchange()
			}
			if n := testing.AllocsPerRun(runs, exchange); n > 0 && !testenv.Race {
				t.Errorf("%v allocations to echo %d bytes", n, size)
			}
			expect.OK(t, errors.Join(a.CloseWrite(), wait()))
		}
	})
}
