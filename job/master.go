package job

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/job/internal/torchstore"
)

// A masterMeeting is a roll call at rank 0, on tcp endpoints of its own, which
// have the job's key and TLS. Only rank 0 listens, and only until the job has formed:
// at MASTER_PORT or, if torchrun's store has that, at a port that it leaves in the store.
type masterMeeting struct {
	*launch
	cfg   weft.Config
	local netip.Addr // of this host, on the way to the master; zero if that tells nothing
}

func meetAtMaster(ctx context.Context, l *launch, cfg *weft.Config) (meeting, error) {
	m := &masterMeeting{launch: l}
	if cfg != nil {
		m.cfg = *cfg
	}
	m.cfg.Advertise, m.cfg.Linger = weft.Address{}, grace
	m.cfg.Ticket = weft.Ticket{} // callers come to learn it
	m.cfg.MaxPeers = -1          // every rank calls, however few it will talk to

	// A pod's name resolves only some time after the pod has started.
	err := retry(ctx, func() (bool, error) {
		route, err := new(net.Dialer).DialContext(ctx, "udp", l.master) // sends nothing
		if err != nil {
			return l.rank == 0, err
		}
		near := route.LocalAddr().(*net.UDPAddr)
		if far := route.RemoteAddr().(*net.UDPAddr); far.IP.IsLoopback() {
			near = far // which need not be 127.0.0.1
		}
		m.local = near.AddrPort().Addr().Unmap()
		_ = route.Close()
		return true, nil
	})
	if err != nil && l.rank != 0 {
		return nil, &MissingError{[]int{0}, fmt.Errorf("MASTER_ADDR: %w", err)}
	}
	// A host's own name often leads to loopback there, and to its real address elsewhere.
	host, _, _ := net.SplitHostPort(l.master)
	if m.local.IsLoopback() && !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
		m.local = netip.Addr{}
	}
	return m, nil
}

func (m *masterMeeting) place() (rank, size int) { return m.rank, m.size }
func (m *masterMeeting) leave() error            { return nil }

// narrow prefers the network that the master is on, since all ranks reach that.
func (m *masterMeeting) narrow(info weft.Info) weft.Info {
	if !m.local.IsValid() || info.Src != (weft.Address{}) {
		return info
	}
	offers, _ := weft.GetInfo(info) // opening reports its error
	i := slices.IndexFunc(offers, func(offer weft.Info) bool {
		at, _ := offer.Src.AddrPort()
		return offer.Provider == offers[0].Provider && at.Addr() == m.local
	})
	if i >= 0 {
		info.Src = offers[i].Src
	}
	return info
}

func (m *masterMeeting) exchange(ctx context.Context, ep *weft.Endpoint, own contact) ([]contact, error) {
	e := entry{Rank: m.rank, Size: m.size, Claimant: rand.Text(), contact: own}
	if m.rank == 0 {
		return m.preside(ctx, ep, e)
	}
	return m.attend(ctx, e)
}

// preside calls the roll for the job whose endpoint here is jobEP.
func (m *masterMeeting) preside(ctx context.Context, jobEP *weft.Endpoint, own entry) ([]contact, error) {
	ep, err := m.open(true)
	if m.storeKey == "" && errors.Is(err, weft.ErrAddrInUse) {
		// If another rank 0 has the port, this claim fails its roll call too.
		brief, cancel := context.WithTimeout(ctx, grace)
		defer cancel()
		_, _ = m.attend(brief, own)
		return nil, fmt.Errorf("MASTER_PORT is taken, by another job or another rank 0: %w", err)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = ep.Close() }() // a rank that loses its answer says so itself
	if m.storeKey != "" {
		err := retry(ctx, func() (bool, error) {
			err := torchstore.Set(ctx, m.master, m.storeKey, ep.Addr().String())
			return err == nil, err
		})
		if err != nil {
			return nil, errorf(classOf(err), "torchrun's store at %s: %w", m.master, err)
		}
	}
	contacts, err := callRoll(ctx, ep, newRegister(own, func(c claim, heir contact) bool {
		// A connection can also end while its process lives. But one that has the same contact cannot be asked.
		_, err := ep.Path(c.from)
		return err != nil && (c.contact == heir || c.isGone(ctx, jobEP))
	}))
	if missing, ok := errors.AsType[*MissingError](err); ok && ep.Stats().Refusals > 0 {
		missing.Err = fmt.Errorf("%w (callers were refused, as for another key or release of Weft; FI_LOG_LEVEL=warn tells why)", missing.Err)
	}
	return contacts, err
}

// open returns an endpoint for the roll call.
func (m *masterMeeting) open(listens bool) (*weft.Endpoint, error) {
	host, port, fixed := "", "0", listens && m.storeKey == ""
	if fixed {
		_, port, _ = net.SplitHostPort(m.master)
	}
	if m.local.IsLoopback() || m.local.IsValid() && !fixed {
		host = m.local.String()
	}
	src, err := weft.ParseAddress("tcp://" + net.JoinHostPort(host, port))
	if err != nil {
		return nil, err
	}
	cfg := m.cfg
	cfg.DialOnly = !listens
	return weft.OpenEndpoint(weft.Info{Provider: "tcp", Src: src}, &cfg)
}

// find returns the address of rank 0's roll call. One from the store may be stale.
func (m *masterMeeting) find(ctx context.Context) (weft.Address, error) {
	if m.storeKey == "" {
		return weft.ParseAddress("tcp://" + m.master)
	}
	text, err := torchstore.Get(ctx, m.master, m.storeKey)
	if err != nil {
		return weft.Address{}, fmt.Errorf("its address from torchrun's store at %s: %w", m.master, err)
	}
	return weft.ParseAddress(text)
}

// attend answers the roll call, and tries again while rank 0 is not there.
func (m *masterMeeting) attend(ctx context.Context, own entry) ([]contact, error) {
	ep, err := m.open(false)
	if err != nil {
		return nil, err
	}
	defer func() { _ = ep.Close() }() // rank 0 has answered, or never will
	var r roll
	answered := false
	err = retry(ctx, func() (bool, error) {
		addr, err := m.find(ctx)
		if err != nil {
			return false, err
		}
		r, err = answerRoll(ctx, ep, addr, own)
		answered = err == nil || errors.Is(err, weft.ErrAccess) || errors.Is(err, weft.ErrProtocol)
		return answered, err
	})
	switch {
	case !answered:
		return nil, &MissingError{[]int{0}, err}
	case err != nil:
		return nil, fmt.Errorf("meet rank 0 at MASTER_ADDR and MASTER_PORT: %w", err)
	}
	return r.outcome(ctx, m.size)
}
