package session

import (
	"cmp"
	"log/slog"
	"strings"
	"time"

	"github.com/weft-fabric/weft/internal/engine/listen"
	"github.com/weft-fabric/weft/internal/engine/progress"
	"github.com/weft-fabric/weft/internal/engine/rails"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/secure"
	"github.com/weft-fabric/weft/internal/wire"
)

// Config describes how an endpoint meets its peers. The caller has filled in every default.
type Config struct {
	Open      transport.Opener
	Transport transport.Config
	Name      string // to bind to
	// Advertise, if not nil, returns what to give out in place of a name to bind to, or nothing.
	// A port of 0 stands for the one bound.
	Advertise func(name string) string
	// Rails has an entry, which may be empty, for each kind of connection that can be one of several.
	Rails map[string][]rails.Rail

	// A simulation sets these, so that nothing is left to chance.
	Driver loop.Driver
	ID     uint64

	Connected bool // MSG rather than RDM
	Table     bool // handles follow the address vector

	Guard    *secure.Guard // nil for neither a key nor TLS
	KeyID    string        // equal for equal keys, and empty for none
	Ticket   wire.Ticket   // what an RDM endpoint's callers must show
	DialOnly bool          // an RDM endpoint does not listen

	Budget                  int // bytes for messages that no receive has matched
	MaxPeers, MaxHandshakes int // zero for no limit

	PeerTimeout time.Duration // zero for none
	WatchIdle   bool          // it holds also while nothing waits
	Linger      time.Duration
	Log         *slog.Logger

	ExplainEnd Explainer
}

// newWorker returns one for a listener alone.
func (c *Config) newWorker() (*progress.Worker, error) {
	w := new(progress.Worker)
	return w, w.Start(nil, c.Open, c.Driver)
}

// SetTicket sets the ticket, and the realm that follows from it and the key.
func (c *Config) SetTicket(t wire.Ticket) {
	if c.Ticket, c.Transport.Realm = t, c.KeyID; t != (wire.Ticket{}) {
		c.Transport.Realm += string(t[:])
	}
}

// listen returns a listener at name. Its callers wait until they can be admitted.
func (c *Config) listen(w *progress.Worker, name string) (*listen.Listener, error) {
	l, err := c.bind(w, name)
	if err != nil {
		return nil, err
	}
	if err := l.Listen(); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// bind only reserves the name.
func (c *Config) bind(w *progress.Worker, name string) (*listen.Listener, error) {
	return listen.Bind(w, name, listen.Config{
		Transport: c.Transport, Guard: c.Guard, Ticket: c.Ticket, MaxHandshakes: c.MaxHandshakes, Timeout: c.PeerTimeout, Log: c.Log,
	})
}

// Advertised returns the name to give out once the one asked for has been bound.
func (c *Config) Advertised(asked, bound string) string {
	if c.Advertise == nil {
		return bound
	}
	name := c.Advertise(asked)
	if host, picked := strings.CutSuffix(name, ":0"); picked {
		return host + bound[strings.LastIndexByte(bound, ':'):]
	}
	return cmp.Or(name, bound)
}
