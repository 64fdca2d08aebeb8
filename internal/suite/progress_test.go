package suite

import (
	"bytes"
	"context"
	"fmt"
	"testing"

	"github.com/weft-fabric/weft"
)

// pollHard polls n often enough for it to count on being polled again.
func (n *node) pollHard(t testing.TB) {
	t.Helper()
	for range 100 {
		n.wantQuiet(t)
	}
}

func TestHeldSendsLeaveWithNobodyPolling(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.connected(t)
		for _, flags := range []weft.Flags{0, weft.More, weft.More | weft.Inject | weft.Report, weft.More | weft.TransmitComplete} {
			for _, polled := range []bool{false, true} {
				for _, count := range []int{1, 20} {
					if polled {
						a.pollHard(t)
					}
					for i := range count {
						a.send(t, weft.Op{Buf: payload(uint64(i), small), Flags: weft.Tagged | flags})
					}
					for i := range count {
						b.expect(t, 0, payload(uint64(i), small))
					}
					a.succeed(t, count)
				}
			}
		}
	})
}

func TestLongSendsBehindAnUnmatchedOneLeaveWithNobodyPolling(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		const count = 6
		a, b := k.connected(t)
		a.pollHard(t)
		for i := range uint64(count) {
			a.send(t, weft.Op{Buf: payload(i, large), Tag: i, Flags: weft.Tagged})
		}
		for i := range uint64(count) {
			tag := count - 1 - i
			b.expect(t, tag, payload(tag, large))
		}
		a.succeed(t, count)
	})
}

func TestTransfersProgressWithNobodyPolling(t *testing.T) {
	data := payload(1, 8*large)
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		for range 2 { // the first also connects
			buf := make([]byte, len(data))
			b.recv(t, weft.Op{Buf: buf})
			a.send(t, weft.Op{Buf: data, Flags: weft.DeliveryComplete})
			eventually(t, "both have ended", func() bool { return a.idle() && b.idle() })
			wantBytes(t, buf, data)
			for _, n := range []*node{a, b} {
				n.succeed(t, 1)
				n.pollHard(t)
			}
		}
	})
}

// echo sends count messages of a tag back to where they came from.
func echo(ctx context.Context, n *node, tag uint64, count int) error {
	buf := make([]byte, echoLimit)
	for range count {
		msg, err := n.Recv(ctx, weft.AnyPeer, tag, buf)
		if err == nil {
			err = n.Send(ctx, msg.From, tag, msg.Buf)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

const echoLimit = 300 << 10

// ask sends count messages of mixed sizes to an echo, and checks each answer.
func ask(ctx context.Context, n *node, tag uint64, count int) error {
	sizes := []int{8, 0, small, 5 << 10, 8, 40 << 10, small, 8, echoLimit}
	source, buf := payload(tag, echoLimit+count), make([]byte, echoLimit)
	for i := range count {
		data := source[i:][:sizes[i%len(sizes)]]
		if err := n.Send(ctx, n.peer, tag, data); err != nil {
			return err
		}
		if msg, err := n.Recv(ctx, n.peer, tag, buf); err != nil {
			return err
		} else if !bytes.Equal(msg.Buf, data) {
			return fmt.Errorf("answer %d of tag %d is damaged", i, tag)
		}
	}
	return nil
}

func TestManyGoroutinesSendAndReceive(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		const conversations, count = 12, 50
		a, b := k.pair(t, setup{}, setup{})
		ctx, nodes := bounded(t), []*node{a, b}
		inParallel(t, 2*conversations, func(i int) error {
			tag := i / 2
			if i%2 == 0 {
				return ask(ctx, nodes[tag%2], uint64(tag), count)
			}
			return echo(ctx, nodes[1-tag%2], uint64(tag), count)
		})
	})
}
