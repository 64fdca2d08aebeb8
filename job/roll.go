package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/weft-fabric/weft"
)

// The tags of a roll call, whose messages are JSON. The low byte is its version.
const (
	entryTag = 0x6a6f6201
	rollTag  = 0x726f6c01
)

// maxEntry bounds the length of an entry, and of a roll for each rank.
const maxEntry = 1 << 10

// An entry is what a rank tells rank 0: once on arriving, and again if it gives up.
type entry struct {
	Rank int          `json:"rank"`
	Size int          `json:"size"`
	Addr weft.Address `json:"addr"`
	Quit weft.Errno   `json:"quit,omitempty"` // why it waits no longer
}

func (e entry) send(ctx context.Context, ep *weft.Endpoint, to weft.Peer) error {
	text, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return ep.Send(ctx, to, entryTag, text)
}

// A roll is rank 0's answer to all.
type roll struct {
	Addrs   []weft.Address `json:"addrs"` // zero for those that have not arrived
	Refusal string         `json:"refusal,omitempty"`
	Quitter int            `json:"quitter,omitempty"` // the rank that gave up, if Quit is set
	Quit    weft.Errno     `json:"quit,omitempty"`
}

// outcome returns the addresses, if the roll is complete.
func (r *roll) outcome(ctx context.Context, size int) ([]weft.Address, error) {
	switch {
	case r.Refusal != "":
		return nil, errorf(weft.ErrInvalid, "%s", r.Refusal)
	case len(r.Addrs) != size:
		return nil, errorf(weft.ErrProtocol, "rank 0 sent %d addresses for %d ranks", len(r.Addrs), size)
	}
	var missing []int
	for rank, addr := range r.Addrs {
		if addr == (weft.Address{}) {
			missing = append(missing, rank)
		}
	}
	if missing != nil {
		why := errorf(cmp.Or(r.Quit, weft.ErrProtocol), "rank %d stopped waiting: %v", r.Quitter, r.Quit)
		return nil, &MissingError{missing, cmp.Or(ctx.Err(), why)}
	}
	return r.Addrs, nil
}

// A register is rank 0's record of a roll call.
type register struct {
	roll
	callers   map[int]weft.Peer // by rank
	connected func(weft.Peer) bool
}

// enter takes a caller's message, and ignores what is no entry.
func (r *register) enter(from weft.Peer, text []byte) {
	var e entry
	if json.Unmarshal(text, &e) != nil || e.Rank < 1 || e.Rank >= e.Size || e.Addr == (weft.Address{}) {
		return
	}
	switch earlier, ok := r.callers[e.Rank]; {
	case e.Size != len(r.Addrs):
		r.Refusal = fmt.Sprintf("WORLD_SIZE is %d on rank 0 but %d on rank %d", len(r.Addrs), e.Size, e.Rank)
	case ok && r.Addrs[e.Rank] != e.Addr && r.connected(earlier): // or else it has restarted
		r.Refusal = fmt.Sprintf("two processes have rank %d: %v and %v", e.Rank, r.Addrs[e.Rank], e.Addr)
	default:
		r.callers[e.Rank], r.Addrs[e.Rank] = from, e.Addr
		r.Quitter, r.Quit = e.Rank, e.Quit
		return
	}
	r.callers[0] = from // so that it is answered too
}

func (r *register) closed() bool {
	return r.Refusal != "" || r.Quit != 0 || len(r.callers) == len(r.Addrs)-1
}

// callRoll is rank 0's side. It ends for all once one rank gives up.
func callRoll(ctx context.Context, ep *weft.Endpoint, size int, own weft.Address) ([]weft.Address, error) {
	r := register{roll{Addrs: make([]weft.Address, size)}, make(map[int]weft.Peer), func(p weft.Peer) bool {
		_, err := ep.Path(p)
		return err == nil
	}}
	r.Addrs[0] = own
	for buf := make([]byte, maxEntry); !r.closed(); {
		msg, err := ep.Recv(ctx, weft.AnyPeer, entryTag, buf)
		switch failure, _ := errors.AsType[*weft.Error](err); {
		case err == nil:
			r.enter(msg.From, msg.Buf)
		case ctx.Err() != nil:
			r.Quitter, r.Quit = 0, classOf(ctx.Err())
		case failure == nil || !failure.Committed: // a committed one is its sender's alone
			return nil, err
		}
	}
	text, err := json.Marshal(&r.roll)
	if err != nil {
		return nil, err
	}
	// The roll goes out even if ctx has just ended, and a stuck rank holds up no other.
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	var sends sync.WaitGroup
	for _, peer := range r.callers {
		sends.Go(func() { _ = ep.Send(sending, peer, rollTag, text) }) // the job finds out if one has died
	}
	sends.Wait()
	return r.outcome(ctx, size)
}

// answerRoll is the side of the other ranks.
func answerRoll(ctx context.Context, ep *weft.Endpoint, master weft.Address, e entry) (r roll, err error) {
	peer, err := ep.AddressVector().Insert(master)
	if err != nil {
		return r, err
	}
	if err := e.send(ctx, ep, peer); err != nil {
		return r, err
	}
	answer, err := ep.Probe(ctx, peer, rollTag, 0)
	if err != nil && ctx.Err() != nil {
		late, cancel := overtime(ctx)
		defer cancel()
		e.Quit = classOf(ctx.Err())
		_ = e.send(late, ep, peer) // rank 0 may have answered and gone
		answer, err = ep.Probe(late, peer, rollTag, 0)
	}
	if err != nil {
		return r, err
	}
	msg, err := answer.Recv(context.WithoutCancel(ctx), make([]byte, min(answer.Len, maxEntry*(e.Size+1))))
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(msg.Buf, &r); err != nil {
		return r, errorf(weft.ErrProtocol, "a bad roll: %w", err)
	}
	return r, nil
}
