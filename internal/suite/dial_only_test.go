//go:build unix

package suite

import (
	"fmt"
	"maps"
	"syscall"
	"testing"

	"github.com/weft-fabric/weft"
)

var dialOnly = setup{config: weft.Config{DialOnly: true}}

// callableSockets returns this process's sockets that listen or take datagrams, less those from before.
func callableSockets(before map[int]syscall.Sockaddr) map[int]syscall.Sockaddr {
	found := map[int]syscall.Sockaddr{}
	for fd := range 4096 {
		typ, _ := syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_TYPE)
		listens, _ := syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_ACCEPTCONN)
		if addr, err := syscall.Getsockname(fd); err == nil && before[fd] == nil && (typ == syscall.SOCK_DGRAM || listens > 0) {
			found[fd] = addr
		}
	}
	return found
}

func TestDialOnlyEndpointIsAnsweredButCannotBeCalled(t *testing.T) {
	faultEachKind(t, func(t *testing.T, k kind) {
		before := callableSockets(nil)
		server := k.open(t, setup{})
		servers := callableSockets(before)
		wantEqual(t, "the server listens", len(servers) > 0, true)
		maps.Copy(before, servers)

		client := faultDial(t, k, dialOnly, server.Addr())
		wantEqual(t, "address", client.Addr(), weft.Address{})
		wantReply(t, client, server, small)
		wantReply(t, client, server, large)
		client.wantPath(t, client.peer, k.path, "")

		// On udp its connection has a socket, which must take no call.
		sockets := callableSockets(before)
		wantEqual(t, "it has such a socket", len(sockets) > 0, k.oneSocket)
		for _, socket := range sockets {
			var port int
			switch addr := socket.(type) {
			case *syscall.SockaddrInet4:
				port = addr.Port
			case *syscall.SockaddrInet6:
				port = addr.Port
			}
			wantError(t, k.knock(t, weft.Config{}, parse(t, fmt.Sprint("udp://127.0.0.1:", port))), weft.ErrConnRefused)
		}
	}, weft.RDM)
}

func TestDialOnlyClientsAreToldApart(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		server := k.open(t, setup{})
		clients, handles := make([]*node, 3), make([]weft.Peer, 3)
		for i := range clients {
			clients[i] = faultDial(t, k, dialOnly, server.Addr())
			check(t, clients[i].Send(bounded(t), clients[i].peer, 0, []byte{byte(i)}))
			handles[i] = server.expect(t, 0, []byte{byte(i)}).From
		}
		for i, client := range clients {
			check(t, server.Send(bounded(t), handles[i], 0, []byte{byte(i)}))
			client.expect(t, 0, []byte{byte(i)})
		}
	})
}

func TestDialOnlyAndTicketRefuseWhatContradictsThem(t *testing.T) {
	eachRDM(t, func(t *testing.T, k kind) {
		info, addr := k.info(t, setup{}), k.open(t, setup{}).Addr()
		connected := kind{k.fabric, weft.MSG}.info(t, setup{})
		for _, config := range []*weft.Config{&dialOnly.config, {Ticket: weft.NewTicket()}} {
			wantMention(t, errorOf(closing(t, must(weft.OpenDomain(connected))(t)).NewEndpoint(connected, config)), weft.ErrInvalid, "for RDM endpoints")
			wantMention(t, errorOf(weft.NewPassiveEndpoint(connected, config)), weft.ErrInvalid, "for RDM endpoints")
			if k.path == "udp" {
				wantMention(t, errorOf(weft.OpenEndpoint(kind{k.fabric, weft.DGRAM}.info(t, setup{}), config)), weft.ErrInvalid, "for RDM endpoints")
			}
		}
		wantMention(t, errorOf(weft.OpenEndpoint(info, &weft.Config{DialOnly: true, Advertise: addr})), weft.ErrInvalid, "no address to advertise")
		at := k.info(t, setup{info: weft.Info{Src: addr}})
		wantMention(t, errorOf(weft.OpenEndpoint(at, &dialOnly.config)), weft.ErrInvalid, "cannot listen at", addr.String())
		domain := closing(t, must(weft.OpenDomain(info))(t))
		wantMention(t, errorOf(domain.NewScalableEndpoint(info, &dialOnly.config)), weft.ErrInvalid, "has to listen")
	})
}
