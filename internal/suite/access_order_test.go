package suite

import (
	"bytes"
	"errors"
	"testing"

	"github.com/weft-fabric/weft"
)

// longAccess takes several frames and several turns on every path.
const longAccess = 5 << 20

var ordered = setup{info: weft.Info{Tx: weft.TxAttr{MsgOrder: weft.OrderRAW | weft.OrderWAR | weft.OrderWAW | weft.OrderSAW | weft.OrderWAS}}}

func TestMessageAfterCompletedWriteFindsTheData(t *testing.T) {
	eachProtocol(t, func(t *testing.T, a, b *node, size int) {
		mem, data := make([]byte, size), payload(1, size)
		check(t, a.PostWrite(&weft.Op{Peer: a.peer, Buf: data, Flags: weft.InjectComplete}, b.expose(t, mem)))
		a.succeed(t, 1)
		flush(t, a, b)
		wantBytes(t, mem, data)
	})
}

// Each case posts a long access, and then a short operation on its last bytes.
func TestOrderAndFenceKeepShortOperationBehindLongAccess(t *testing.T) {
	const at = longAccess - 8
	before, long, short := payload(1, longAccess), payload(2, longAccess), payload(3, 8)
	eachKind(t, func(t *testing.T, k kind) {
		for name, way := range map[string]struct {
			setup setup
			flags weft.Flags
		}{"order": {setup: ordered}, "fence": {flags: weft.Fence}} {
			a, b := k.pair(t, way.setup, setup{})
			first := func(buf []byte) *weft.Op { return &weft.Op{Peer: a.peer, Buf: buf} }
			second := func(buf []byte) *weft.Op { return &weft.Op{Peer: a.peer, Buf: buf, Flags: way.flags} }
			run := func(order string, test func(t *testing.T, mem []byte, all, end weft.RemoteRegion)) {
				t.Run(name+","+order, func(t *testing.T) {
					mem := bytes.Clone(before)
					region := b.expose(t, mem)
					test(t, mem, region, region.Slice(at, 8))
				})
			}
			run("read after write", func(t *testing.T, _ []byte, all, end weft.RemoteRegion) {
				got := make([]byte, 8)
				check(t, errors.Join(a.PostWrite(first(long), all), a.PostRead(second(got), end)))
				a.succeed(t, 2)
				wantBytes(t, got, long[at:])
			})
			run("write after read", func(t *testing.T, _ []byte, all, end weft.RemoteRegion) {
				got := make([]byte, longAccess)
				check(t, errors.Join(a.PostRead(first(got), all), a.PostWrite(second(short), end)))
				a.succeed(t, 2)
				wantBytes(t, got, before)
			})
			run("write after write", func(t *testing.T, mem []byte, all, end weft.RemoteRegion) {
				check(t, errors.Join(a.PostWrite(first(long), all), a.PostWrite(second(short), end)))
				a.succeed(t, 2)
				b.wantMemory(t, mem[at:], short)
			})
			run("send after write", func(t *testing.T, mem []byte, all, _ weft.RemoteRegion) {
				check(t, errors.Join(a.PostWrite(first(long), all), a.PostSend(second(nil))))
				must(b.RecvOp(bounded(t), &weft.Op{}))(t)
				wantBytes(t, mem[at:], long[at:])
				a.succeed(t, 2)
			})
		}
	})
}

func TestFenceHoldsLaterOperationsUntilEarlierOnesEnd(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		mem, data := make([]byte, 1), payload(1, large)
		a.send(t, weft.Op{Buf: data, Tag: 1, Flags: weft.Tagged})
		check(t, a.PostWrite(&weft.Op{Peer: a.peer, Buf: []byte{1}, Flags: weft.Fence}, b.expose(t, mem)))
		a.send(t, weft.Op{Tag: 2, Flags: weft.Tagged})
		// The answer to this follows whatever has left.
		check(t, b.Send(bounded(t), b.peer, 0, nil))
		a.expect(t, 0, nil)
		check(t, b.Read(bounded(t), b.peer, a.expose(t, make([]byte, 1)), 0, make([]byte, 1)))
		b.wantMemory(t, mem, []byte{0})
		b.wantNoMessage(t, 2)
		b.expect(t, 1, data)
		a.succeed(t, 3)
		b.wantMemory(t, mem, []byte{1})
	})
}

func TestAccessPassesMessagesThatWaitForCreditUnlessOrdered(t *testing.T) {
	const count = 500 // more headers than the budget holds
	tight := setup{info: weft.Info{Rx: weft.RxAttr{TotalBufferedRecv: 64 << 10}}}
	eachKind(t, func(t *testing.T, k kind) {
		for passes, s := range map[bool]setup{true: {}, false: ordered} {
			a, b := k.pair(t, s, tight)
			mem, data := make([]byte, large), payload(1, large)
			for range count {
				a.send(t, weft.Op{Flags: weft.Tagged | weft.Silent})
			}
			check(t, a.PostWrite(&weft.Op{Peer: a.peer, Buf: data}, b.expose(t, mem)))
			if passes {
				a.succeed(t, 1)
				b.wantMemory(t, mem, data)
			} else {
				check(t, b.Read(bounded(t), b.peer, a.expose(t, make([]byte, 1)), 0, make([]byte, 1)))
				b.wantMemory(t, mem, make([]byte, large))
			}
			room, _ := a.Room()
			wantEqual(t, "messages still wait", room < a.Info().Tx.Size-1, true)
			for range count {
				b.expect(t, 0, nil)
			}
			if !passes {
				a.succeed(t, 1)
			}
		}
	})
}
