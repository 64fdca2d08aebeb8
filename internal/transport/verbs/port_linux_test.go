//go:build !portable

package verbs

import (
	"bytes"
	"errors"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/rdma/model"
	"github.com/weft-fabric/weft/internal/transport"
)

// A mailbox is a port and what it has received.
type mailbox struct {
	n        *node
	p        *port
	got      [][]byte
	from     []string
	wanted   int
	writable bool
}

func (m *mailbox) Wanted() int { return m.wanted - len(m.got) }
func (m *mailbox) Writable()   { m.writable = true }

func (m *mailbox) Datagram(b []byte, from transport.Route) {
	m.got, m.from = append(m.got, bytes.Clone(b)), append(m.from, from.Name())
}

func (n *node) tryPort(name string) (m *mailbox, err error) {
	m = &mailbox{n: n, wanted: 1 << 20}
	n.do(func() {
		var p transport.Port
		if p, err = n.tr.BindPort(name, own.cfg, m); err == nil {
			m.p, n.closers = p.(*port), append(n.closers, p.Close)
			p.Listen(true)
		}
	})
	return m, err
}

func (m *mailbox) send(to string, pieces ...[]byte) (err error) {
	route := must(m.p.Route(to))
	for {
		m.n.do(func() { m.writable, err = false, m.p.Send(route, pieces) })
		if !errors.Is(err, errno.Again) {
			return err
		}
		m.n.until("room", func() bool { return m.writable })
	}
}

func (m *mailbox) expect(from string, want ...[]byte) {
	t := m.n.t
	t.Helper()
	m.n.until("datagrams", func() bool { return len(m.got) >= len(want) })
	m.n.do(func() {
		for i := range want {
			if !bytes.Equal(m.got[i], want[i]) || m.from[i] != from {
				t.Errorf("datagram %d has %d bytes from %s, want %d from %s", i, len(m.got[i]), m.from[i], len(want[i]), from)
			}
		}
		m.got, m.from = m.got[len(want):], m.from[len(want):]
	})
}

func twoPorts(w *world) (a, b *mailbox) {
	return must(w.process(model.Options{Addrs: host(1)}).node().tryPort("")), must(w.process(model.Options{Addrs: host(2)}).node().tryPort(""))
}

func TestDatagrams(t *testing.T) {
	a, b := twoPorts(newWorld(t))
	longest := must(a.n.Devices())[0].Datagram
	for _, size := range []int{0, 1, inlineWish, longest} {
		data := noise(size)
		if err := errors.Join(a.send(b.p.Name(), data[:size/2], data[size/2:]), b.send(a.p.Name(), data)); err != nil {
			t.Fatal(err)
		}
		b.expect(a.p.Name(), data)
		a.expect(b.p.Name(), data)
	}
	if err := a.send(b.p.Name(), noise(longest), noise(1)); !errors.Is(err, errno.MessageSize) {
		t.Errorf("too long: %v", err)
	}
	if _, err := b.n.tryPort(b.p.Name()); errno.Of(err) != errno.AddrInUse {
		t.Errorf("binding twice: %v", err)
	}
	_ = a.send(a.p.Name(), []byte("self"))
	a.expect(a.p.Name(), []byte("self"))
}

func TestDatagramsWaitUntilWanted(t *testing.T) {
	a, b := twoPorts(newWorld(t))
	for round := range 4 {
		var all [][]byte
		b.n.do(func() { b.p.Listen(round%2 == 0); b.wanted = round % 2 })
		for i := range 2 * maxHeld {
			all = append(all, noise(200+i))
			if err := a.send(b.p.Name(), all[i]); err != nil {
				t.Fatal(err)
			}
		}
		b.n.until("arrival", func() bool { return b.p.inbox.Len() == len(all) })
		b.n.do(func() { b.wanted = len(all); b.p.Listen(true) })
		b.expect(a.p.Name(), all...)
	}
}

func TestDatagramsFindALateOrRestartedPeer(t *testing.T) {
	a, b := twoPorts(newWorld(t))
	name := b.p.Name()
	b.n.do(b.p.Close)
	if err := a.send(name, []byte("lost")); err != nil {
		t.Fatal(err)
	}
	a.n.until("the look-up fails", func() bool { return a.p.peers[b.p.name].leg.id == nil })
	for _, hint := range []func(){
		func() {},
		func() { _ = b.send(a.p.Name(), nil); a.expect(name, nil) },
		func() { a.n.do(func() { a.p.age(); a.p.age() }) },
	} {
		b = must(b.n.tryPort(name))
		hint()
		_ = a.send(name, []byte("found"))
		b.expect(a.p.Name(), []byte("found"))
		b.n.do(b.p.Close)
	}
}

func TestClosingAPortSendsWhatItTook(t *testing.T) {
	a, b := twoPorts(newWorld(t))
	route := must(a.p.Route(b.p.Name()))
	if onDevice {
		_ = a.send(b.p.Name(), nil) // an emulated look-up may take longer than Close waits
		b.expect(a.p.Name(), nil)
	}
	a.n.do(func() {
		if err := a.p.Send(route, [][]byte{noise(500)}); err != nil {
			t.Error(err)
		}
		a.p.Close()
	})
	b.expect(a.p.Name(), noise(500))
}
