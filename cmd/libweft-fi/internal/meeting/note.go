package meeting

import (
	"context"
	"errors"
	"fmt"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/collective"
)

// A note is what neighbors tell each other.
type note [5]uint64

const (
	noteFrom  = iota // the sender's nonce, or zero if its call has failed
	noteTo           // the receiver's, as far as the sender knows
	noteID           // the group's, if the sender has that
	noteLost         // after a failure, the rank that is gone
	noteClass        // and the Errno that showed it
)

func (m *meeting) noteOp(rank int, n *note, flags weft.Flags) *weft.Op {
	tag := collective.FirstTag | m.Name&^1
	return &weft.Op{Buf: weft.Bytes(n[:]), Peer: m.Peers[rank], Tag: tag, Flags: weft.Tagged | flags, Counter: m.Counter}
}

// probeOp is for a message that only tries whether a rank is there.
func (m *meeting) probeOp(peer weft.Peer, flags weft.Flags) *weft.Op {
	return &weft.Op{Peer: peer, Tag: collective.FirstTag | m.Name | 1, Flags: weft.Tagged | flags, Counter: m.Counter}
}

func (m *meeting) discardProbes(ctx context.Context) {
	for err := error(nil); err == nil; {
		_, err = m.Endpoint.RecvOp(ctx, m.probeOp(weft.AnyPeer, weft.Peek|weft.Discard))
	}
}

func (m *meeting) tell(ctx context.Context, n *neighbor, flags weft.Flags) error {
	return m.Endpoint.SendOp(ctx, m.noteOp(n.rank, &note{noteFrom: m.nonce, noteTo: n.nonce, noteID: m.id}, flags))
}

// converse talks with n until a note of n's is meant for this call and, if that is asked for, has the id.
func (m *meeting) converse(ctx context.Context, n *neighbor, withID bool) (id uint64, err error) {
	var in note
	for err = m.tell(ctx, n, 0); err == nil; {
		if _, err = m.Endpoint.RecvOp(ctx, m.noteOp(n.rank, &in, 0)); err != nil {
			break
		}
		if in[noteFrom] == 0 {
			if err := m.confirmLoss(ctx, &in); err != nil {
				return 0, err
			}
			continue
		}
		ours := in[noteTo] == m.nonce
		if ours && in[noteID] != 0 {
			n.nonce, n.hasID = in[noteFrom], true
			return in[noteID], nil
		}
		if in[noteFrom] != n.nonce {
			n.nonce = in[noteFrom]
			err = m.tell(ctx, n, 0)
		}
		if ours && !withID && err == nil {
			return 0, nil
		}
	}
	return 0, m.lose(ctx, n.rank, err)
}

// confirmLoss returns an error if the rank that a failed call has named is gone. Unless
// the note is meant for this call it may be an old one, and the rank may be back.
func (m *meeting) confirmLoss(ctx context.Context, in *note) error {
	switch rank := int(in[noteLost]); {
	case in[noteLost] >= uint64(len(m.Peers)):
		return fmt.Errorf("%w: a member names member %d of %d", weft.ErrProtocol, in[noteLost], len(m.Peers))
	case in[noteTo] == m.nonce:
		return m.lose(ctx, rank, weft.Errno(in[noteClass]))
	case rank != m.Rank:
		if err := m.Endpoint.SendOp(ctx, m.probeOp(m.Peers[rank], weft.TransmitComplete)); err != nil {
			return m.lose(ctx, rank, err)
		}
	}
	return nil
}

// lose returns the error for a rank that has failed. Unless that is ctx's doing, it frees the neighbors
// that wait for this rank now or later, each from a goroutine of its own, so that a silent one holds up nothing.
func (m *meeting) lose(ctx context.Context, rank int, cause error) error {
	class, _ := errors.AsType[weft.Errno](cause)
	for _, n := range append([]*neighbor{m.parent}, m.children...) {
		if n != nil && !n.hasID && n.rank != rank && ctx.Err() == nil {
			op := m.noteOp(n.rank, &note{noteTo: n.nonce, noteLost: uint64(rank), noteClass: uint64(class)}, 0)
			go func() { _ = m.Endpoint.SendOp(context.Background(), op) }()
		}
	}
	return fmt.Errorf("meeting member %d: %w", rank, cause)
}
