package transport

import "sync/atomic"

// A Mapper is a Direct connection on which the processor reaches the peer's regions: through a
// mapping, or else by Read. Nothing stops a processor in mid-access, so the owner does not wait
// for one. It changes a guard word, at which the other end looks before and after.
type Mapper interface {
	Direct

	// Expose lets the peer reach b, which is not empty, and returns with which of the rights. Without any
	// there is no pin. Only memory that is allocated, and unmapped once it is unpinned, can be written or
	// shown to a peer that could not read it anyway.
	Expose(b []byte, rights Rights, allocated bool) (Pin, Rights)

	// Guard returns the key of exports without a pin, for memory that the peer reaches in a way of its
	// own. That shows it more than the buffer, so there is none unless it is of this process's user.
	Guard() (key uint64, ok bool)

	// Outdate has the peer ask for the place of p anew. What it has begun may go on.
	Outdate(p Pin)

	// View returns the way to what the peer has exposed, which is good until Close. A mapping
	// becomes writable once the rights call for that, if it can.
	View(at Place, rights Rights) View

	// Reached returns what the peer says that it has read and written here by itself, also after Close.
	Reached() (read, written uint64)

	// IsPolled reports whether the program at the other end was polling when last it ran.
	IsPolled() bool

	// Read fills b from memory that need not be mapped. If it declines, b has nothing that was read after the exposure had ended.
	Read(b []byte, from Place) bool
}

// Outdated is set in the key of a place by Outdate.
const Outdated = 1

// A View is one end's way to memory that the other has exposed.
type View struct {
	Guard *atomic.Uint64 // holds Key until the exposure is outdated or ends
	Key   uint64
	Tally *Tally

	Mapping *Mapping // nil if there is none
	Offset  uint64   // in that
}

// A Tally counts the bytes that one end has moved by itself, for the other to see.
type Tally struct{ Read, Written atomic.Uint64 }

// A Mapping is emptied when its owner has it unmapped, which a faulty one may do at any time.
type Mapping struct {
	Mem      []byte
	Writable bool
}

// IsCurrent reports whether an access may begin.
func (v *View) IsCurrent() bool { return v.Guard.Load() == v.Key }

// Stands reports whether the exposure has yet to end, and so whether an atomic access before this counts.
func (v *View) Stands() bool { return v.Guard.Load()|Outdated == v.Key|Outdated }

// Stood is Stands after a copy. Being a write too, it cannot be done before that.
func (v *View) Stood() bool { return v.Guard.Add(0)|Outdated == v.Key|Outdated }

// Bytes returns the first n bytes, or nil unless they are mapped. They are so only while the mapping is not empty.
func (v *View) Bytes(n int) []byte {
	if m := v.Mapping; m != nil && v.Offset <= uint64(len(m.Mem)) && uint64(n) <= uint64(len(m.Mem))-v.Offset {
		return m.Mem[v.Offset:][:n]
	}
	return nil
}
