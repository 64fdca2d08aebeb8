//go:build unix

package suite

import (
	"testing"

	"github.com/weft-fabric/weft"
)

// withTicket has n insert addr as its peer.
func (n *node) withTicket(t *testing.T, addr weft.Address, ticket weft.Ticket) *node {
	t.Helper()
	n.peer = must(n.AddressVector().InsertWithTicket(addr, ticket))(t)
	return n
}

// wantReply has a send a request to its peer b, which answers whoever that is from.
func wantReply(t *testing.T, a, b *node, size int) {
	t.Helper()
	request, reply := payload(1, size), payload(2, size)
	a.send(t, weft.Op{Buf: request, Flags: weft.Tagged})
	b.peer = b.expect(t, 0, request).From
	b.send(t, weft.Op{Buf: reply, Flags: weft.Tagged})
	wantEqual(t, "the reply's source", a.expect(t, 0, reply).From, a.peer)
	a.succeed(t, 1)
	b.succeed(t, 1)
}

func TestOnlyHoldersOfTheTicketGetIn(t *testing.T) {
	eachDoor(t, faultKinds(t, weft.RDM), func(t *testing.T, d door) {
		for _, key := range [][]byte{nil, theKey} {
			var log record
			ticket, caller := weft.NewTicket(), setup{config: weft.Config{AuthKey: key}}
			server := d.serve(t, weft.Config{Ticket: ticket, AuthKey: key, Logger: log.logger()})
			a, b := d.open(t, caller), server.accept()
			for _, wrong := range []weft.Ticket{{}, weft.NewTicket()} {
				a.withTicket(t, server.addr, wrong)
				wantMention(t, a.Send(bounded(t), a.peer, 1, nil), weft.ErrAccess, "only holders of its ticket")
			}
			log.awaitLine(t, "WARN", "caller dropped", "ticket")
			wantEqual(t, "connects", b.Stats().Connects, 0)

			wantReply(t, a.withTicket(t, server.addr, ticket), b, small)
			a.wantPath(t, a.peer, d.path, "")
			b.wantNoMessage(t, 1)
			wantEqual(t, "the ticket in the log", log.has(must(ticket.MarshalText())(t)), false)
		}
	})
}

func TestReplyNeedsNoTicketForTheCaller(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		ticket := weft.NewTicket()
		a, b := k.open(t, setup{config: weft.Config{Ticket: weft.NewTicket()}}), k.open(t, setup{config: weft.Config{Ticket: ticket}})
		wantReply(t, a.withTicket(t, b.Addr(), ticket), b, large)
	})
}

func TestInsertKeepsTheHandlesTicket(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		ticket := weft.NewTicket()
		b := k.open(t, setup{config: weft.Config{Ticket: ticket}})
		a := k.open(t, setup{}).withTicket(t, b.Addr(), ticket)
		wantEqual(t, "handle", a.meet(t, b), a.peer)
		wantEqual(t, "ticket", must(a.AddressVector().Ticket(a.peer))(t), ticket)
		wantReply(t, a, b, small)
	})
}

func TestListenerMustShowTheTicket(t *testing.T) {
	eachDoor(t, faultKinds(t, weft.RDM), func(t *testing.T, d door) {
		server := d.serve(t, weft.Config{})
		a := d.open(t, setup{}).withTicket(t, server.addr, weft.NewTicket())
		wantMention(t, a.Send(bounded(t), a.peer, 0, []byte("private")), weft.ErrAccess, "did not show the ticket")
		_, b := d.enter(t, weft.Config{}, server.addr, server)
		b.wantNoMessage(t, 0)
	})
}
