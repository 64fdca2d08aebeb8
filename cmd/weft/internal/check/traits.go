package check

import "github.com/weft-fabric/weft"

// traits is a set of variations on a plain message or access.
type traits uint

const (
	tagged     traits = 1 << iota
	unexpected        // the message arrives before its receive is posted
	scattered         // each side has several pieces
	injected
	withData
	truncated // the receive is too short
	allocated // the buffers come from weft.Alloc
	inBlocks  // there are more pieces than one operation takes
	virtual   // the region is addressed by its place in the target's memory
	fenced    // the message that follows the access does not wait for its completion
	owned     // the region comes from AllocRegion
	readable  // it may be read, whatever the access needs
	revoked   // it is closed before the access
	aligned   // the data is one piece there, on a multiple of 8
	onHost    // the buffer stays there also in a case of device memory

	mapped = owned | readable // a peer maps only what it may read
)

// flags returns those that t asks of the initiator's operation.
func (t traits) flags() (f weft.Flags) {
	if t&injected != 0 {
		f |= weft.Inject
	}
	if t&withData != 0 {
		f |= weft.RemoteData
	}
	return f | t.kind()
}

// kind returns the flag that sends and receives have in common, if any.
func (t traits) kind() weft.Flags {
	if t&tagged != 0 {
		return weft.Tagged
	}
	return 0
}

// row returns the operation that crosses a script with all that t allows.
func (t traits) row(name string, s script) operation {
	o := operation{name: name, sizes: sizesUpTo(largest), styles: allStyles, script: s}
	switch {
	case t&injected != 0:
		o.sizes, o.styles = sizesUpTo(4<<10), postedStyles
	case t&truncated != 0:
		o.sizes = o.sizes[1:]
	case t&fenced != 0:
		o.styles, o.needs = postedStyles, o.needs|weft.CapFence
	case t&inBlocks != 0:
		o.styles = onlyBlocking
	}
	if t&unexpected != 0 {
		o.name += "-unexpected"
	}
	if t&tagged != 0 {
		o.needs |= weft.CapTagged
	}
	return o
}

// overInjected reports whether the case injects more than it may.
func (s *side) overInjected(t traits) bool {
	return t&injected != 0 && s.Size > s.ep.Info().Tx.InjectSize
}

// transmit moves the case's data out of a source, by a call that is to end as want.
func (s *side) transmit(t traits, c call, source buffer, op weft.Op, want weft.Completion) {
	if t&withData != 0 {
		op.Data = s.remoteData()
	}
	if s.overInjected(t) {
		s.refuse(c, op, weft.ErrMessageSize)
		return
	}
	s.start(c, op, want)
	if t&fenced != 0 {
		s.signal(weft.Fence)
	}
	if t&injected == 0 {
		s.await()
	}
	s.reuse(source, s.payload())
	s.await()
}
