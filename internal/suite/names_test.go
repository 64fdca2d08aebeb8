package suite

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

func TestEndpointUsesTheNameItWasGiven(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for name, give := range map[string]func(*testing.T, weft.Address) *node{
			"Src": func(t *testing.T, addr weft.Address) *node { return k.bind(t, setup{info: weft.Info{Src: addr}}) },
			"SetAddr": func(t *testing.T, addr weft.Address) *node {
				n := k.bind(t, setup{})
				check(t, n.SetAddr(addr))
				return n
			},
			"TakeOver": func(t *testing.T, addr weft.Address) *node {
				n, p := k.bind(t, setup{}), must(weft.NewPassiveEndpoint(weft.Info{Src: addr}, nil))(t)
				check(t, n.TakeOver(p))
				wantError(t, p.Listen(), weft.ErrBadState)
				check(t, p.Close())
				return n
			},
		} {
			t.Run(name, func(t *testing.T) {
				addr := k.vacant(t)
				n := give(t, addr)
				if k.typ == weft.MSG {
					listener, eq := k.listen(t, setup{})
					check(t, n.Connect(listener.Addr(), nil))
					wantEqual(t, "the address seen", awaitEvent(t, eq, weft.EventRequest).Addr, addr)
				} else {
					check(t, n.Enable())
					caller := k.open(t, setup{})
					caller.peer = must(caller.Peer(addr.String()))(t)
					flush(t, caller, n)
				}
				wantEqual(t, "address", n.Addr(), addr)
			})
		}
	})
}

func TestConnectedEndpointsKnowBothNames(t *testing.T) {
	eachMSG(t, func(t *testing.T, k kind) {
		a, asked := k.request(t, nil)
		b, listening := k.bind(t, setup{}), asked.Request.Listener.Addr()
		check(t, b.Accept(asked.Request, nil))
		wantEqual(t, "connector's event", awaitEvent(t, a.eq, weft.EventConnected).Addr, listening)
		wantEqual(t, "connector's peer", must(a.PeerAddr(weft.AnyPeer))(t), listening)
		wantEqual(t, "acceptor's address", b.Addr(), listening)
		wantEqual(t, "connector's address", a.Addr(), asked.Addr)
		wantEqual(t, "acceptor's peer", must(b.PeerAddr(weft.AnyPeer))(t), asked.Addr)
		wantEqual(t, "the name is still open", a.Addr() == parse(t, k.address), false)
	})
}

func TestListenerMovesBeforeItListens(t *testing.T) {
	eachMSG(t, func(t *testing.T, k kind) {
		eq := closing(t, weft.NewEventQueue())
		p := closing(t, must(weft.NewPassiveEndpoint(k.info(t, k.fixed(t)), nil))(t))
		old, addr := p.Addr(), k.vacant(t)
		check(t, errors.Join(p.SetAddr(addr), p.SetAddr(addr)))
		holder, _ := k.listen(t, setup{info: weft.Info{Src: old}})
		wantError(t, p.SetAddr(holder.Addr()), weft.ErrAddrInUse)
		wantEqual(t, "address", p.Addr(), addr)
		check(t, errors.Join(p.BindEventQueue(eq), p.Listen(), k.bind(t, setup{}).Connect(addr, nil)))
		awaitEvent(t, eq, weft.EventRequest)
	})
}

// The namespace keeps other programs off the ports.
func TestPortRange(t *testing.T) {
	if !testenv.InNetNS(t) {
		return
	}
	for port, config := range map[uint16]*weft.Config{1024: {PortHigh: 1024}, 65535: {PortLow: 65535}} {
		addr, _ := closing(t, must(weft.OpenEndpoint(weft.Info{Src: parse(t, "tcp://127.0.0.1:0")}, config))(t)).Addr().AddrPort()
		wantEqual(t, "the port with one end given", addr.Port(), port)
	}
	const low, high = 7000, 7007
	config := weft.Config{PortLow: low, PortHigh: high}
	type listener interface {
		io.Closer
		Addr() weft.Address
	}
	for name, open := range map[string]func(weft.Info) (listener, error){
		"rdm":     func(info weft.Info) (listener, error) { return weft.OpenEndpoint(info, &config) },
		"passive": func(info weft.Info) (listener, error) { return weft.NewPassiveEndpoint(info, &config) },
	} {
		t.Run(name, func(t *testing.T) {
			info := weft.Info{Src: parse(t, "tcp://127.0.0.1:0")}
			take := func() (listener, uint16) {
				l := closing(t, must(open(info))(t))
				addr, _ := l.Addr().AddrPort()
				wantEqual(t, addr.String()+" is in range", low <= addr.Port() && addr.Port() <= high, true)
				return l, addr.Port()
			}
			starts := map[uint16]bool{}
			for range 32 {
				l, port := take()
				starts[port] = true
				check(t, l.Close())
			}
			wantEqual(t, "the first port varies", len(starts) > 1, true)

			held := map[uint16]listener{}
			for range high - low + 1 {
				l, port := take()
				held[port] = l
			}
			wantMention(t, errorOf(open(info)), weft.ErrAddrNotAvail, "7000", "7007")
			for range 32 { // the lowest is found from wherever the search starts
				check(t, held[low].Close())
				held[low], _ = take()
			}

			_, err := open(weft.Info{Src: parse(t, "tcp://192.0.2.1:0")})
			wantMention(t, err, weft.ErrAddrNotAvail, "bind")
			asked := parse(t, "tcp://127.0.0.1:8000")
			wantEqual(t, "a port asked for", closing(t, must(open(weft.Info{Src: asked}))(t)).Addr(), asked)
		})
	}
}

func TestSharedMemoryNamesInADirectory(t *testing.T) {
	eachOf(t, "shm", func(t *testing.T, k kind) {
		// The second is too long for a socket address.
		for _, dir := range []string{t.TempDir(), filepath.Join(t.TempDir(), strings.Repeat("d", 120))} {
			check(t, os.MkdirAll(dir, 0o700))
			s := setup{config: weft.Config{SHMDir: dir}}
			a, b := k.pair(t, s, s)
			c, d := kind{k.fabric, weft.MSG}.pair(t, s, s)
			flush(t, a, b)
			flush(t, c, d)

			listener, _ := k.listen(t, s)
			s.info.Src = listener.Addr()
			wantEqual(t, "the directory has files", len(must(os.ReadDir(dir))(t)) > 0, true)
			wantError(t, errorOf(weft.OpenEndpoint(s.info, &s.config)), weft.ErrAddrInUse)
			elsewhere := kind{k.fabric, weft.MSG}.bind(t, setup{config: weft.Config{SHMDir: t.TempDir()}})
			check(t, elsewhere.Connect(listener.Addr(), nil))
			wantError(t, awaitEvent(t, elsewhere.eq, weft.EventFailed).Err, weft.ErrConnRefused)
			k.listen(t, setup{info: s.info}) // the name is free outside the directory

			check(t, errors.Join(a.Close(), b.Close(), listener.Close()))
			wantEqual(t, "files left", len(must(os.ReadDir(dir))(t)), 0)
		}
	})
}
