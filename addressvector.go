package weft

import (
	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/av"
	"github.com/weft-fabric/weft/internal/wire"
)

// An AddressVector turns addresses into handles for RDM endpoints.
type AddressVector struct {
	domain *Domain
	table  *av.Vector
}

// NewAddressVector returns an empty vector.
func (d *Domain) NewAddressVector() (*AddressVector, error) {
	if err := d.users.add(); err != nil {
		return nil, opError("open address vector", Address{}, err)
	}
	return &AddressVector{d, av.New()}, nil
}

// Insert returns the handle of addr, which stands for the endpoint that listens there: the one that it
// has already, in v or as a stranger, or else the lowest number from 1 that is free. Nothing is connected, and
// no name resolved, until the first operation. If a stranger that has a handle only says that it
// listens at addr, Insert asks there, and waits for up to a second.
func (v *AddressVector) Insert(addr Address) (Peer, error) { return v.InsertWithTicket(addr, Ticket{}) }

// InsertWithTicket is Insert for an endpoint that has the given [Config.Ticket]. A dial shows
// the ticket, and fails with [ErrAccess] unless the listener shows it too. A zero
// ticket leaves the handle with the one that it has, if any.
func (v *AddressVector) InsertWithTicket(addr Address, ticket Ticket) (Peer, error) {
	name, err := v.domain.provider.RemoteName(addr.inFabric())
	if err != nil {
		return 0, opError("insert", Address{}, err)
	}
	peer, err := v.table.Insert(name, wire.Ticket(ticket))
	return Peer(peer), opError("insert", addr, err)
}

// Ticket returns the one that a handle was inserted with, or zero.
func (v *AddressVector) Ticket(peer Peer) (Ticket, error) {
	ticket, err := v.table.Ticket(engine.Addr(peer))
	return Ticket(ticket), opError("look up", Address{}, err)
}

// Remove undoes one Insert. The last cancels the receives directed at the handle. Sends already
// posted go on. The handle is then free, unless a message or an event has named a peer by it that
// is still connected. That keeps it, as a stranger.
func (v *AddressVector) Remove(peer Peer) error {
	return opError("remove", Address{}, v.table.Remove(engine.Addr(peer)))
}

// Lookup returns the address of a handle.
func (v *AddressVector) Lookup(peer Peer) (Address, error) {
	name, err := v.table.Lookup(engine.Addr(peer))
	return v.domain.provider.address(name), opError("look up", Address{}, err)
}

// Close closes v. It fails with [ErrBusy] while an endpoint is bound to it.
func (v *AddressVector) Close() error { return v.domain.release("address vector", v.table.Close()) }
