package weft

import (
	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/av"
	"github.com/weft-fabric/weft/internal/wire"
)

// A Peer is a handle on a remote endpoint.
//
// An [AddressVector] numbers its peers from 1, and their handles are good on
// every endpoint bound to it. The blocking receives also give handles to
// senders that are in no vector. Such a handle is good on that endpoint alone,
// until the sender has left and its last message has been received.
type Peer uint64

// AnyPeer is the zero Peer. It lets a receive match every sender. As the source of a
// completion, it means that the sender is not in the address vector.
const AnyPeer Peer = 0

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

// Insert returns the handle of addr: the one that it has already, or else the
// lowest that is free. It stands for the endpoint that listens at addr. If that has
// connected to a bound endpoint, the handle takes over the connection; otherwise
// nothing is connected, and no name resolved, until the first operation.
func (v *AddressVector) Insert(addr Address) (Peer, error) { return v.InsertWithTicket(addr, Ticket{}) }

// InsertWithTicket is Insert for an endpoint that has the given [Config.Ticket]. A dial shows
// the ticket, and fails with [ErrAccess] unless the listener shows it too. A zero
// ticket leaves the handle with the one that it has, if any.
func (v *AddressVector) InsertWithTicket(addr Address, ticket Ticket) (Peer, error) {
	name, err := v.domain.provider.remoteName(addr)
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

// Remove undoes one Insert. The last frees the handle and cancels the receives
// directed at it. Sends already posted go on.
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
