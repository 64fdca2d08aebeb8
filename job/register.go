package job

import (
	"encoding/json"

	"github.com/weft-fabric/weft"
)

// A claim is an entry, with the handle of the process that made it.
type claim struct {
	entry
	from weft.Peer
}

// A register is rank 0's record of a roll call.
type register struct {
	size   int
	claims map[int]claim                          // by rank
	isGone func(earlier claim, heir contact) bool // must be sure of it

	refusal error       // the first
	refused []weft.Peer // callers that have no claim, and are to be answered too
	quitter int
	quit    weft.Errno
}

func newRegister(own entry, isGone func(claim, contact) bool) *register {
	return &register{size: own.Size, claims: map[int]claim{0: {entry: own}}, isGone: isGone}
}

// enter takes a caller's message, and ignores what is no entry.
func (r *register) enter(from weft.Peer, tag uint64, text []byte) {
	if tag != entryTag {
		r.refuse(from, errVersion("a caller", uint8(tag&versionBits), "rank 0"))
		return
	}
	var e entry
	if json.Unmarshal(text, &e) != nil || e.Rank < 0 || e.Rank >= e.Size || e.Claimant == "" || !e.whole() {
		return
	}
	switch earlier, taken := r.claims[e.Rank]; {
	case e.Size != r.size:
		r.refuse(from, errorf(weft.ErrInvalid, "WORLD_SIZE is %d on rank 0 but %d on rank %d", r.size, e.Size, e.Rank))
	case taken && (e.Rank == 0 || earlier.Claimant != e.Claimant && !r.isGone(earlier, e.contact)):
		r.refuse(from, errorf(weft.ErrInvalid, "two processes have rank %d: %v and %v", e.Rank, earlier.Addr, e.Addr))
	default:
		r.claims[e.Rank] = claim{e, from}
		r.quitter, r.quit = e.Rank, e.Quit
	}
}

func (r *register) refuse(from weft.Peer, err error) {
	if r.refused = append(r.refused, from); r.refusal == nil {
		r.refusal = err
	}
}

func (r *register) full() bool   { return len(r.claims) == r.size }
func (r *register) closed() bool { return r.refusal != nil || r.quit != 0 || r.full() }

// callers returns those that wait for the roll.
func (r *register) callers() []weft.Peer {
	peers := append([]weft.Peer(nil), r.refused...)
	for rank, c := range r.claims {
		if rank != 0 {
			peers = append(peers, c.from)
		}
	}
	return peers
}

// roll returns the answer, which has tickets only if the job has formed.
func (r *register) roll() (answer roll) {
	if r.refusal != nil {
		return roll{Refusal: r.refusal.Error(), Class: classOf(r.refusal)}
	}
	for rank := range r.size {
		if c, ok := r.claims[rank]; ok {
			answer.Contacts = append(answer.Contacts, c.contact)
		} else {
			answer.Missing = append(answer.Missing, rank)
		}
	}
	if answer.Missing != nil {
		return roll{Missing: answer.Missing, Quitter: r.quitter, Class: r.quit}
	}
	return answer
}
