package suite

import (
	"errors"
	"testing"

	"github.com/weft-fabric/weft"
)

func TestAliasHasItsOwnDefaultFlags(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{selective: true}, setup{})
		wantError(t, errorOf(a.Alias(weft.Peek, 0)), weft.ErrInvalid)
		alias := must(a.Alias(weft.Report, weft.Report))(t)
		wantEqual(t, "flags", alias.Info().Tx.OpFlags, weft.Report)
		a.send(t, weft.Op{Context: 1})
		check(t, alias.PostSend(&weft.Op{Peer: a.peer, Context: 2}))
		check(t, a.next(t, 2).Err)
		check(t, alias.PostRecv(&weft.Op{Context: 3}))
		wantError(t, a.Close(), weft.ErrBusy)
		check(t, alias.Close())
		wantError(t, alias.Close(), weft.ErrBadState)
		b.send(t, weft.Op{})
		check(t, a.next(t, 3).Err)
		check(t, a.Close())
		a.wantQuiet(t)
		wantError(t, errorOf(a.Alias(0, 0)), weft.ErrBadState)
	})
}

// members returns two nodes of domain d, each prepared by bind and paired with a client.
func (k kind) members(t testing.TB, d *weft.Domain, bind func(*node) error) (members, clients [2]*node) {
	t.Helper()
	for i := range members {
		clients[i], members[i] = k.pair(t, setup{}, setup{domain: d, prepare: func(n *node) { check(t, bind(n)) }})
	}
	return members, clients
}

func TestSharedTxIsOneQueueForItsEndpoints(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		info := k.info(t, setup{info: weft.Info{Tx: weft.TxAttr{Size: 2}}})
		d := closing(t, must(weft.OpenDomain(info))(t))
		tx := closing(t, must(d.NewSharedTx(info))(t))
		wantError(t, k.bind(t, setup{}).BindSharedTx(tx), weft.ErrInvalid)
		members, clients := k.members(t, d, func(n *node) error { return n.BindSharedTx(tx) })
		data := payload(1, large)
		for _, m := range members {
			m.send(t, weft.Op{Buf: data, Flags: weft.Tagged})
		}
		wantError(t, members[0].PostSend(&weft.Op{Peer: members[0].peer}), weft.ErrAgain)
		clients[0].expect(t, 0, data)
		members[0].succeed(t, 1)
		room, _ := members[1].Room()
		wantEqual(t, "room", room, 1)
		check(t, members[1].Close())
		room, _ = members[0].Room()
		wantEqual(t, "room after a member has closed", room, 2)
		wantError(t, tx.Close(), weft.ErrBusy)
	})
}

// A sharing is a shared receive context with two members.
type sharing struct {
	rx               *weft.SharedRx
	own              *node // has only the context's queue
	members, clients [2]*node
}

func eachSharing(t *testing.T, test func(*testing.T, sharing)) {
	eachKind(t, func(t *testing.T, k kind) {
		info := k.info(t, setup{})
		d := closing(t, must(weft.OpenDomain(info))(t))
		s := sharing{own: &node{cq: closing(t, must(d.NewCompletionQueue())(t))}}
		s.rx = closing(t, must(d.NewSharedRx(info, s.own.cq))(t))
		s.members, s.clients = k.members(t, d, func(n *node) error { return n.BindSharedRx(s.rx) })
		test(t, s)
	})
}

func TestSharedReceiveCompletesWhereItsMessageCame(t *testing.T) {
	eachSharing(t, func(t *testing.T, s sharing) {
		wantError(t, s.members[0].PostRecv(&weft.Op{}), weft.ErrNoSys)
		for i, size := range []int{small, small, large, large} {
			for _, early := range []bool{true, false} {
				member, client, data := s.members[i%2], s.clients[i%2], payload(uint64(i), size)
				op := &weft.Op{Buf: make([]byte, size), Context: 1}
				if early {
					check(t, s.rx.PostRecv(op))
				}
				if client.send(t, weft.Op{Buf: data}); !early {
					check(t, client.SendOp(bounded(t), &weft.Op{Peer: client.peer, Flags: weft.Tagged | weft.TransmitComplete}))
					check(t, s.rx.PostRecv(op))
				}
				c := member.next(t, 1)
				wantBytes(t, c.Buf, data)
				wantEqual(t, "source", c.From, member.peer)
				client.succeed(t, 1)
			}
		}
		s.own.wantQuiet(t)
	})
}

func TestSharedMultiReceiveTakesFromEveryMember(t *testing.T) {
	eachSharing(t, func(t *testing.T, s sharing) {
		buf, data := make([]byte, 2*small), payload(1, 2*small)
		check(t, s.rx.PostRecv(&weft.Op{Buf: buf, Context: 1, Flags: weft.MultiRecv}))
		for i, client := range s.clients {
			client.send(t, weft.Op{Buf: data[i*small:][:small]})
			c := s.members[i].next(t, 1)
			check(t, c.Err)
			wantEqual(t, "the buffer is released", c.Flags&weft.MultiRecv != 0, i == 1)
		}
		wantBytes(t, buf, data)
	})
}

func TestSharedReceivesOutliveMember(t *testing.T) {
	eachSharing(t, func(t *testing.T, s sharing) {
		for i := range uint64(3) {
			check(t, s.rx.PostRecv(&weft.Op{Buf: make([]byte, 4), Context: i}))
		}
		check(t, s.clients[0].SendOp(bounded(t), &weft.Op{Peer: s.clients[0].peer, Flags: weft.Tagged | weft.TransmitComplete}))
		check(t, s.members[0].Close())
		check(t, s.rx.PostRecv(&weft.Op{Context: 9, Flags: weft.Tagged})) // the member's message went with it
		check(t, s.rx.Cancel(9))
		wantError(t, s.own.next(t, 9).Err, weft.ErrCanceled)
		s.clients[1].send(t, weft.Op{Buf: []byte("here")})
		wantBytes(t, s.members[1].next(t, 0).Buf, []byte("here"))
		wantError(t, s.rx.Close(), weft.ErrBusy)
		check(t, errors.Join(s.members[1].Close(), s.rx.Close()))
		for _, c := range s.own.reap(t, 2) {
			wantError(t, c.Err, weft.ErrCanceled)
		}
		s.members[0].wantQuiet(t)
	})
}

func TestMemberClosingInMidTransferEndsItsSharedReceiveOnce(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		info := k.info(t, setup{})
		d := closing(t, must(weft.OpenDomain(info))(t))
		own := &node{cq: closing(t, must(d.NewCompletionQueue())(t))}
		rx := closing(t, must(d.NewSharedRx(info, own.cq))(t))
		client, member := k.pair(t, setup{}, setup{domain: d, config: weft.Config{Linger: -1}, prepare: func(n *node) { check(t, n.BindSharedRx(rx)) }})
		client.send(t, weft.Op{Bufs: halves(payload(1, large))})
		check(t, client.SendOp(bounded(t), &weft.Op{Peer: client.peer, Flags: weft.Tagged | weft.TransmitComplete}))
		defer k.freeze(t, client)()
		check(t, rx.PostRecv(&weft.Op{Buf: make([]byte, large), Context: 1}))
		_ = member.Close() // a frozen peer confirms nothing
		wantFailure(t, member.next(t, 1).Err, weft.ErrCanceled, true)
		check(t, rx.Close())
		member.wantQuiet(t)
		own.wantQuiet(t)
	})
}
