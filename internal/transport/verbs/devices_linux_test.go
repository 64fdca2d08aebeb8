//go:build !portable

package verbs

import (
	"errors"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/rdma/model"
	"github.com/weft-fabric/weft/internal/testenv"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/transport"
)

// twoDevices returns a node that has two, and their IPv4 addresses.
func (w *world) twoDevices(host byte, m mode) (n *node, devices []Device) {
	second := model.Link{Addrs: []netip.Addr{netip.AddrFrom4([4]byte{203, 0, 113, host})}, Interface: "wire1"}
	n = w.process(model.Options{Addrs: []netip.Addr{netip.AddrFrom4([4]byte{192, 0, 2, host})}, Others: []model.Link{second}, XRC: true, IWARP: m == iWARP}).node()
	for _, d := range must(n.Devices()) {
		if d.IP.Is4() {
			devices = append(devices, d)
		}
	}
	testenv.Need(w.t, len(devices) == 2, "needs two RDMA devices")
	return n, devices
}

// setPort takes the second device's port down or up.
func (n *node) setPort(d Device, s model.PortState) {
	if n.model != nil {
		n.model.Device(1).SetPort(s)
		return
	}
	testenv.Need(n.t, os.Getenv("WEFT_VM_DEVICES") == "2", "takes an interface down only in the virtual machine")
	// Soft-RoCE's connection manager never recovers from sending on an interface that is down, and siw ignores the carrier.
	change := map[model.PortState]string{model.Up: "carrier on", model.Down: "carrier off"}[s]
	if strings.HasPrefix(d.Name, "siw") {
		change = map[model.PortState]string{model.Up: "up", model.Down: "down"}[s]
	}
	expect.OK(n.t, exec.Command("ip", strings.Fields("link set "+d.Interface+" "+change)...).Run())
}

// dialFrom returns an end that is up or has failed.
func (n *node) dialFrom(d Device, s *server, cfg *transport.Config) *end {
	e := &end{n: n}
	n.do(func() {
		c, err := n.tr.Dial(s.Name(), netip.AddrPortFrom(d.IP, 0).String(), cfg, e)
		e.c, _ = c.(*conn)
		e.err = err
	})
	n.until("the outcome of a dial", func() bool { return e.up || e.err != nil })
	return e
}

func TestAPortThatGoesDownEndsItsConnectionsAlone(t *testing.T) {
	if !onDevice {
		t.Parallel()
	}
	for _, m := range newWorld(t).modes() {
		t.Run(m.name, func(t *testing.T) {
			w := newWorld(t)
			a, ours := w.twoDevices(1, m)
			b, theirs := w.twoDevices(2, m)
			var servers [2]*server
			var dialed, accepted [2]*end
			a.listen(m.cfg)
			for i, d := range ours {
				servers[i] = must(b.tryListen(netip.AddrPortFrom(theirs[i].IP, 0).String(), m.cfg))
				dialed[i] = a.dialFrom(d, servers[i], m.cfg)
				expect.OK(t, dialed[i].failure())
				accepted[i] = servers[i].accept()
				exchange(dialed[i], accepted[i], 100)
				if got, _, _ := strings.Cut(dialed[i].c.Domain(), "/"); got != d.Name {
					t.Errorf("a dial from %v uses %s, want %s", d.IP, got, d.Name)
				}
			}

			t.Cleanup(func() { a.setPort(ours[1], model.Up) })
			var err error
			b.do(func() { // on the same device, it might hang up first
				a.setPort(ours[1], model.Down)
				err = dialed[1].awaitClosed()
			})
			want := "port 1 of " + ours[1].Name + " is down"
			endsFirst := strings.HasPrefix(ours[1].Name, "siw") && errors.Is(err, io.EOF) // it closes its sockets, and then says why
			if !endsFirst && (!errors.Is(err, errno.Unreachable) || !strings.Contains(err.Error(), want)) {
				t.Errorf("got %v, want %q", err, want)
			}
			if a.dialFrom(ours[1], servers[1], m.cfg).failure() == nil {
				t.Error("a dial from a port that is down has succeeded")
			}
			exchange(dialed[0], accepted[0], 100)

			a.setPort(ours[1], model.Up)
			var again *end
			expect.Eventually(t, "a dial works again", func() bool { again = a.dialFrom(ours[1], servers[1], m.cfg); return again.failure() == nil })
			exchange(again, servers[1].accept(), 100)
		})
	}
}

func TestModelASilentPortFailsOnlyWhatIsSent(t *testing.T) {
	t.Parallel()
	w := newModel(t)
	a, ours := w.twoDevices(1, shared)
	b, theirs := w.twoDevices(2, shared)
	s := must(b.tryListen(netip.AddrPortFrom(theirs[1].IP, 0).String(), shared.cfg))
	dialed := a.dialFrom(ours[1], s, shared.cfg)
	accepted := s.accept()
	exchange(dialed, accepted, 100)
	b.model.Device(1).SetPort(model.Silent)
	dialed.send(noise(8))
	if err := dialed.awaitClosed(); !strings.Contains(err.Error(), "does not answer") || accepted.failure() != nil {
		t.Errorf("the sender has %v, and the silent side %v", err, accepted.failure())
	}
	expect.Error(t, a.dialFrom(ours[1], s, shared.cfg).failure(), errno.Unreachable)
	b.model.Device(1).SetPort(model.Up)
	_ = accepted.awaitClosed()
	exchange(a.dialFrom(ours[1], s, shared.cfg), s.accept(), 100)
}
