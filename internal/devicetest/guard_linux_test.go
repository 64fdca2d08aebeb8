//go:build !portable

package devicetest

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/rdma/model"
	"github.com/weft-fabric/weft/internal/transport"
)

func keyed(key string) setup { return setup{config: weft.Config{AuthKey: []byte(key)}} }

// A rawPeer is a connection with no engine above it, which therefore proves nothing.
type rawPeer struct {
	transport.Handler // is not called, since the other side speaks second
	up, ended         bool
}

func (r *rawPeer) Writable()    { r.up = true }
func (r *rawPeer) Closed(error) { r.ended = true }

// readsRaw has a raw peer in n's process call door, and read mem by its true address and key.
func (n *node) readsRaw(door *node, mem []byte) bool {
	t := n.t
	t.Helper()
	l := must(loop.New(nil))(t)
	defer l.Close()
	tr, peer := n.provider.Opener()(l), new(rawPeer)
	defer tr.Close()
	until := func(done *bool) {
		for ctx := bounded(t); !*done && !peer.ended; time.Sleep(100 * time.Microsecond) {
			check(t, ctx.Err())
			tr.Poll()
			l.Poll()
		}
	}
	at, _ := door.Addr().AddrPort()
	c := must(tr.Dial(at.String(), "", new(transport.Config), peer))(t).(transport.Device)
	defer c.Close()
	until(&peer.up)

	var done, pinned bool
	read := &transport.Transfer{Local: memory.Run{Host: make([]byte, 64)}, Done: func() { done = true }}
	if read.Place, pinned = door.spy.place(mem); !pinned || !c.Start(read) {
		t.Fatalf("nothing was tried: pinned %v", pinned)
	}
	until(&done)
	return bytes.Equal(read.Local.Host, mem[:64])
}

// exposures are the ways in which b's memory comes to be pinned for a.
var exposures = map[string]func(a, b *node, mem []byte){
	"region": func(a, b *node, mem []byte) {
		check(a.t, a.Read(bounded(a.t), a.peer, b.register(mem, readWrite).Remote(), 0, make([]byte, 8)))
		wantEqual(a.t, "bytes moved by the device", a.Stats().DeviceBytes, 8)
	},
	"long send": func(a, b *node, mem []byte) {
		b.send(mem, 1)
		pass(b, a, 1)
		a.t.Cleanup(func() {
			a.recv(make([]byte, len(mem)), 1)
			check(a.t, a.next().Err)
			check(a.t, b.next().Err)
			wantEqual(a.t, "bytes moved by the device", a.Stats().DeviceBytes, uint64(len(mem)))
		})
	},
}

func TestKeyKeepsRawPeersFromMemory(t *testing.T) {
	for name, expose := range exposures {
		for _, s := range []setup{keyed("key"), {}} {
			open := s.config.AuthKey == nil // which shows that the attempts are sound
			t.Run(fmt.Sprint(name, "/open=", open), func(t *testing.T) {
				a, b := pair(t, s, s)
				keyless, mem := b.world.open(setup{beside: b}), noise(2*eager)
				expose(a, b, mem)
				wantEqual(t, "read without a proof", a.readsRaw(b, mem), open)
				wantEqual(t, "read through an endpoint with no key", a.readsRaw(keyless, mem), open)
			})
		}
	}
}

func TestUnusedRegionIsOutOfReach(t *testing.T) {
	w := newWorld(t)
	a, b, mem := w.open(setup{}), w.open(keyed("key")), noise(eager)
	keyless := w.open(setup{beside: b})
	b.register(mem, readWrite)
	wantEqual(t, "read without a proof", a.readsRaw(b, mem), false)
	wantEqual(t, "read through an endpoint with no key", a.readsRaw(keyless, mem), false)
}

func TestKeyedPeersUseTheDevice(t *testing.T) {
	for _, typ := range []weft.EndpointType{weft.RDM, weft.MSG} {
		t.Run(typ.String(), func(t *testing.T) {
			s := keyed("key")
			s.info.Endpoint.Type = typ
			a, b := pair(t, s, s)
			for _, n := range [][2]*node{{a, b}, {b, a}} {
				pass(n[0], n[1], long)
				check(t, n[0].Write(bounded(t), n[0].peer, n[1].register(make([]byte, long), readWrite).Remote(), 0, noise(long)))
			}
			wantEqual(t, "bytes moved by the devices", a.Stats().DeviceBytes+b.Stats().DeviceBytes, 4*long)
		})
	}
}

func TestModelKeyedPeersWorkOnADriverThatCannotBar(t *testing.T) {
	s := keyed("key")
	s.device.AlwaysOpen = true
	a, b := pair(t, s, s)
	mem := make([]byte, long)
	check(t, a.Write(bounded(t), a.peer, b.register(mem, readWrite).Remote(), 0, noise(long)))
	wantIntact(a, b)
	wantBytes(t, mem, noise(long))
	wantEqual(t, "bytes moved by the devices", a.Stats().DeviceBytes+b.Stats().DeviceBytes, 0)
	wantEqual(t, "read without a proof", a.readsRaw(b, mem), false)
}

// guest opens another endpoint in n's domain, and returns a peer that has read from a region through it.
func (n *node) guest(key string, r *weft.Region) (a *node, door *weft.Endpoint) {
	t, s := n.t, keyed(key)
	a = n.world.open(s)
	s.beside, s.domain = n, n.Domain()
	door = n.world.open(s).Endpoint
	check(t, a.Read(bounded(t), must(a.Peer(door.Addr().String()))(t), r.Remote(), 0, make([]byte, 8)))
	wantEqual(t, "bytes moved by the device", a.Stats().DeviceBytes, 8)
	return a, door
}

func TestRegionCountsOnceAgainstTheLockLimit(t *testing.T) {
	b := newWorld(t).open(setup{device: model.Options{LockLimit: stockLimit}})
	r := b.register(make([]byte, stockLimit*5/8), readWrite)
	for _, key := range []string{"one", "two", "three"} {
		_, door := b.guest(key, r)
		check(t, door.Close())
	}
}

func TestModelRegionKeepsNoRealmOfClosedEndpoints(t *testing.T) {
	b := newWorld(t).open(setup{})
	r := b.register(make([]byte, eager), readWrite)
	before := b.device.Counts()
	var peers []*node
	var doors []*weft.Endpoint
	for i := range 6 {
		a, door := b.guest(fmt.Sprint(i), r)
		peers, doors = append(peers, a), append(doors, door)
	}
	wantEqual(t, "protection domains in use", b.device.Counts().Live["PD"], len(doors))
	for i, door := range doors {
		if i%2 == 1 { // so that it never gives the key back
			peers[i].device.Kill()
		}
		_ = door.Close() // its peer may be gone
	}
	eventually(t, "only the region's own pin is left", func() bool {
		after := b.device.Counts()
		return after.Live["PD"] == before.Live["PD"] && after.Locked == before.Locked
	})
}

func TestModelRegionIsServedIfItsPinCannotMove(t *testing.T) {
	a, b := pair(t, setup{}, setup{})
	at, got := b.register(noise(8), readWrite).Remote(), make([]byte, 8)
	b.device.Inject(func(call string) error { return map[string]error{"Register": weft.ErrNoMemory}[call] })
	check(t, a.Read(bounded(t), a.peer, at, 0, got))
	wantBytes(t, got, noise(8))
	wantEqual(t, "failures to pin", b.Stats().PinFailures, 1)
}
