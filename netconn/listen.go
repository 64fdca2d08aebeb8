package netconn

import (
	"cmp"
	"context"
	"net"
	"sync/atomic"

	"github.com/weft-fabric/weft"
)

// backlog is how many connections are made ahead of Accept. Further dials wait.
const backlog = 128

// Listen listens at address, picking a port or name if that is left out. The text of the listener's Addr
// can be given to [Dial], and on auto and tcp is "host:port". Its Accept returns a [*Conn].
// Closing it resets the connections that Accept has not returned, and no others.
func Listen(address string) (net.Listener, error) { return (*Config)(nil).Listen(address) }

// Listen is the function [Listen] with the settings of cfg, which also hold for
// the connections.
func (cfg *Config) Listen(address string) (net.Listener, error) {
	at, err := weft.ParseAddress(address)
	if err != nil {
		return nil, opError("listen", nil, nil, err)
	}
	l := &listener{provider: at.Provider(), events: weft.NewEventQueue(), ready: make(chan *Conn, backlog-1)}
	if cfg != nil {
		l.cfg = *cfg
	}
	if err := l.open(at); err != nil {
		_ = l.events.Close()
		return nil, opError("listen", nil, fullAddr(at), err)
	}
	ctx, stop := context.WithCancel(context.Background())
	l.stop = stop
	go l.serve(ctx)
	return l, nil
}

type listener struct {
	cfg      Config
	provider string
	passive  *weft.PassiveEndpoint
	events   *weft.EventQueue
	addr     net.Addr

	ready  chan *Conn // serve holds one more, and closes this when it stops
	stop   context.CancelFunc
	closed atomic.Bool
}

func (l *listener) open(at weft.Address) (err error) {
	info := streamInfo(l.provider)
	info.Src = at
	if l.passive, err = weft.NewPassiveEndpoint(info, &l.cfg.Endpoint); err != nil {
		return err
	}
	if err := cmp.Or(l.passive.BindEventQueue(l.events), l.passive.Listen()); err != nil {
		_ = l.passive.Close()
		return err
	}
	l.addr = listenAddr(l.passive.Addr())
	return nil
}

// serve answers requests so that, as with sockets, a dial does not wait for Accept.
func (l *listener) serve(ctx context.Context) {
	defer close(l.ready)
	for ctx.Err() == nil {
		event, err := l.events.Wait(ctx)
		if err != nil {
			return
		}
		c, err := l.answer(event)
		if err != nil {
			// The failure is one caller's, so it goes to that caller and not to Accept.
			reason := []byte(err.Error())
			_ = event.Request.Reject(reason[:min(len(reason), l.passive.MaxConnData())])
			continue
		}
		l.ready <- c
	}
}

func (l *listener) answer(request weft.Event) (*Conn, error) {
	if string(request.Data) != greeting {
		return nil, errStranger
	}
	c, err := l.cfg.newConn(l.provider)
	if err != nil {
		return nil, err
	}
	c.local, c.remote = endAddr(request.Request.Local()), endAddr(request.Addr)
	if err := c.ep.Accept(request.Request, []byte(greeting)); err != nil {
		_ = c.close()
		return nil, err
	}
	return c, nil
}

func (l *listener) Accept() (net.Conn, error) {
	if !l.closed.Load() {
		if c, ok := <-l.ready; ok {
			return c, nil
		}
	}
	return nil, opError("accept", nil, l.addr, net.ErrClosed)
}

func (l *listener) Addr() net.Addr { return l.addr }

func (l *listener) Close() error {
	if l.closed.Swap(true) {
		return opError("close", nil, l.addr, net.ErrClosed)
	}
	l.stop()
	var unaccepted []*Conn
	for c := range l.ready {
		unaccepted = append(unaccepted, c)
	}
	closeSoon(unaccepted...)
	if err := cmp.Or(l.passive.Close(), l.events.Close()); err != nil {
		return opError("close", nil, l.addr, err)
	}
	return nil
}
