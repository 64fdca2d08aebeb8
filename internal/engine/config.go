package engine

import (
	"github.com/weft-fabric/weft/internal/engine/request"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/engine/session"
	"github.com/weft-fabric/weft/internal/wire"
)

// Config describes an endpoint. The caller has filled in every default.
type Config struct {
	session.Config

	Group *Group // whose worker to use, unless a queue has one already; may be nil

	// MaxDatagram, if not zero, makes it a DGRAM endpoint. Each of its buffers
	// starts with Prefix bytes that are no part of the message.
	MaxDatagram, Prefix int
	// Caps holds the kinds of operation, their directions and MultiRecv.
	Caps      Flags
	Directed  bool
	SourceErr bool
	Ordered   bool // accesses keep their place among all operations to a peer
	Regions   *rma.Table

	Tx, Rx     request.Limits
	InjectSize int
}

// services relates a target's capabilities to what its peers may then ask.
var services = [...]struct {
	bit         wire.Services
	caps, takes Flags
}{
	{wire.TakesUntagged, Recv | Msg, Msg},
	{wire.TakesTagged, Recv | Tagged, Tagged},
	{wire.TakesRMA, RMA, RMA},
	{wire.TakesAtomics, Atomic, Atomic},
	{wire.TakesReads, RemoteRead, Read},
	{wire.TakesWrites, RemoteWrite, Write},
}

func (c *Config) services() (offered wire.Services) {
	for _, s := range services {
		if c.Caps&s.caps == s.caps {
			offered |= s.bit
		}
	}
	return offered
}
