//go:build !portable

package devicetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/rdma/model"
)

func TestLongMessagesAreReadByTheDevice(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b *node) {
		var read uint64
		for _, size := range []int{0, 1, 4088, 4089, 8193, eager, eager + 1, long, 3 << 20} {
			if pass(a, b, size); size > eager {
				read += uint64(size)
			}
			wantEqual(t, "bytes moved by the device", b.Stats().DeviceBytes, read)
		}
		if b.device != nil {
			wantEqual(t, "bytes read", b.device.Counts().Read, read)
		}
	})
}

func TestLongMessageFillsWhateverItIsGiven(t *testing.T) {
	a, b := pair(t, setup{}, setup{})
	data := noise(long)
	for _, room := range []int{0, 5, eager, long - 1, long} {
		buf := make([]byte, room)
		a.send(data, 1)
		m, err := b.RecvOp(bounded(t), &weft.Op{Bufs: scatter(buf), Tag: 1, Flags: weft.Tagged})
		if room < long {
			wantError(t, err, weft.ErrTruncated)
		}
		check(t, a.next().Err)
		wantEqual(t, "overflow", m.Overflow, long-room)
		wantBytes(t, buf, data[:room])
	}
}

func TestMessageLongerThanTheLockLimitArrives(t *testing.T) {
	s := setup{device: model.Options{LockLimit: stockLimit}}
	a, b := pair(t, s, s)
	pass(a, b, 64<<20)
	wantEqual(t, "failures to pin", a.Stats().PinFailures, 1)
}

func TestWaitingSendsLeaveLockedMemoryForConnections(t *testing.T) {
	s := setup{device: model.Options{LockLimit: stockLimit}}
	a, b := pair(t, s, s)
	const count = 70
	data := noise(128 << 10)
	for range count {
		a.send(data, 1)
	}
	eventually(t, "all are on offer", func() bool { return b.Stats().Unexpected == count })
	a.provider.Install()
	other := closing(t, must(weft.OpenEndpoint(a.info, nil))(t))
	check(t, other.Send(bounded(t), must(other.Peer(b.Addr().String()))(t), 2, nil))
	for range count {
		wantBytes(t, must(b.Recv(bounded(t), b.peer, 1, make([]byte, len(data))))(t).Buf, data)
		check(t, a.next().Err)
	}
}

func TestDatagrams(t *testing.T) {
	a, b := pair(t, ofType(weft.DGRAM), ofType(weft.DGRAM))
	longest := a.Info().Endpoint.MaxMsgSize
	wantEqual(t, "protocol", a.Info().Endpoint.Protocol, weft.ProtoWeftUD)
	for _, size := range []int{0, 1, longest} {
		for _, way := range [][2]*node{{a, b}, {b, a}} {
			from, to := way[0], way[1]
			check(t, to.PostRecv(&weft.Op{Buf: make([]byte, longest)}))
			check(t, from.SendOp(bounded(t), &weft.Op{Buf: noise(size), Peer: from.peer}))
			c := to.next()
			check(t, c.Err)
			wantEqual(t, "source", c.From, to.peer)
			wantBytes(t, c.Buf, noise(size))
		}
	}
	wantError(t, a.SendOp(bounded(t), &weft.Op{Buf: noise(longest + 1), Peer: a.peer}), weft.ErrMessageSize)
}

func TestScalableEndpoint(t *testing.T) {
	a := newWorld(t).open(setup{})
	info := a.info
	info.Endpoint.TxContexts, info.Endpoint.RxContexts = 2, 2
	d := closing(t, must(weft.OpenDomain(info))(t))
	s, av := closing(t, must(d.NewScalableEndpoint(info, nil))(t)), closing(t, must(d.NewAddressVector())(t))
	for i := range uint16(2) {
		cq := closing(t, must(d.NewCompletionQueue())(t))
		b := &node{t: t, Endpoint: closing(t, must(s.Context(int(i)))(t))}
		check(t, errors.Join(b.BindAddressVector(av), b.BindCompletionQueue(cq, weft.Send|weft.Recv), b.Enable()))
		a.peer, b.peer = must(a.Peer(b.Addr().String()))(t).Context(i), must(b.Peer(a.Addr().String()))(t)
		pass(a, b, long)
		pass(b, a, long)
		wantEqual(t, "bytes moved by the device", b.Stats().DeviceBytes, long)
	}
}

func TestModelXRCIsUsedIfAskedForAndThere(t *testing.T) {
	for _, test := range []struct {
		setting     string
		there, used bool
	}{{"yes", true, true}, {"no", true, false}, {"yes", false, false}} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			t.Setenv("FI_VERBS_PREFER_XRC", test.setting)
			s := setup{device: model.Options{XRC: test.there}}
			a, b := pair(t, s, s)
			check(t, a.Write(bounded(t), a.peer, b.register(make([]byte, long), readWrite).Remote(), 0, noise(long)))
			wantIntact(a, b)
			wantEqual(t, "XRC", a.device.Counts().Live["XRCSend"] == 1, test.used)
			wantEqual(t, "bytes moved by the devices", a.Stats().DeviceBytes+b.Stats().DeviceBytes, 2*long)
		})
	}
}

func TestModelOpenDeviceMovesBytesOnlyOnATrustedFabric(t *testing.T) {
	for name, s := range map[string]setup{
		"fixed addresses":            {device: model.Options{FixedIOVA: true}},
		"open to callers, by ticket": {device: model.Options{AlwaysOpen: true}, config: weft.Config{Ticket: weft.NewTicket()}},
	} {
		for _, s.config.TrustedFabric = range []bool{false, true} {
			w := newWorld(t)
			a, b := w.open(s), w.open(s)
			a.peer = must(a.AddressVector().InsertWithTicket(b.Addr(), s.config.Ticket))(t)
			pass(a, b, long)
			check(t, a.Write(bounded(t), a.peer, b.register(make([]byte, long), readWrite).Remote(), 0, noise(long)))
			wantEqual(t, name+": the device has moved them", a.Stats().DeviceBytes+b.Stats().DeviceBytes > 0, s.config.TrustedFabric)
		}
	}
}

func TestModelIWARPCarriesAllButDatagrams(t *testing.T) {
	for i, s := range slices.Repeat([]setup{{}, ofType(weft.MSG), keyed("key")}, 4) {
		// Others could reach what either end of a transfer pins, so both have to trust the fabric.
		s.device.IWARP = true
		peer := s
		s.config.TrustedFabric, peer.config.TrustedFabric = i/3&1 != 0, i/3&2 != 0
		a, b := pair(t, s, peer)
		at, got := b.register(make([]byte, long), readWrite).Remote(), make([]byte, long)
		check(t, errors.Join(a.Write(bounded(t), a.peer, at, 0, noise(long)), a.Read(bounded(t), a.peer, at, 0, got)))
		wantBytes(t, got, noise(long))
		wantIntact(a, b)
		wantEqual(t, "the device has moved them", a.Stats().DeviceBytes+b.Stats().DeviceBytes > 0, s.config.TrustedFabric && peer.config.TrustedFabric && s.config.AuthKey == nil)

		info := a.info
		info.Endpoint.Type = weft.DGRAM
		if _, err := weft.GetInfo(info); err == nil || !strings.Contains(err.Error(), "iWARP") {
			t.Errorf("asking for datagrams: %v", err)
		}
	}
}
