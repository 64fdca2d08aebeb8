package blocks

import (
	"fmt"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
)

// A Selection is all of a list, or those of its blocks that indices name.
type Selection struct {
	List          *List // nil for an empty one
	Picked        bool
	Local, Remote []int // of the blocks that give the buffers, and of those that give the places
}

// Len returns the number of blocks.
func (s *Selection) Len() int {
	if s.Picked {
		return max(len(s.Local), len(s.Remote))
	}
	return s.List.Len()
}

// An Error is laid out as the API's BlockError.
type Error struct {
	Index int
	Err   error
}

func (e *Error) Error() string { return fmt.Sprintf("block %d: %v", e.Index, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// A run is bytes that are contiguous on both sides.
type run struct {
	memory.Run
	key, addr uint64
}

// at sets r to block i, or reports false if that is bad whatever the regions are.
func (s *Selection) at(i int, r *run) bool {
	l, local, remote := s.List, i, i
	if s.Picked {
		if i >= len(s.Local) || i >= len(s.Remote) {
			return false
		}
		if local, remote = s.Local[i], s.Remote[i]; max(uint(local), uint(remote)) >= uint(l.Len()) {
			return false
		}
	}
	if l.blocks != nil {
		there := &l.blocks[remote]
		if r.Host, r.key, r.addr = l.blocks[local].Buf, there.Region.Key, there.Region.Addr+uint64(there.Offset); l.device != nil {
			r.Device = l.device[local]
		}
		return r.Len() == l.sizeOf(remote)
	}
	rule, start := &l.stride, local*l.stride.LocalStride
	switch end := start + rule.Size; {
	case end <= len(rule.Buf):
		r.Host = rule.Buf[start:end]
	case end <= rule.Device.Len():
		r.Device = rule.Device.Slice(start, end)
	default:
		return false
	}
	r.key, r.addr = rule.Region.Key, rule.Region.Addr+uint64(rule.Offset)+uint64(remote*rule.RemoteStride)
	return true
}

// fault says why at has reported false.
func (s *Selection) fault(i int) error {
	l, local, remote := s.List, i, i
	bad := func(why string) error { return &Error{i, errno.Invalid.With(why)} }
	if s.Picked {
		if i >= min(len(s.Local), len(s.Remote)) {
			return bad(fmt.Sprintf("%d local indices and %d remote ones", len(s.Local), len(s.Remote)))
		}
		local, remote = s.Local[i], s.Remote[i]
	}
	for _, index := range [...]int{local, remote} {
		if uint(index) >= uint(l.Len()) {
			return bad(fmt.Sprintf("index %d in a list of %d", index, l.Len()))
		}
	}
	if l.blocks != nil {
		return bad(fmt.Sprintf("%d local bytes and %d remote ones", l.sizeOf(local), l.sizeOf(remote)))
	}
	return bad(fmt.Sprintf("it ends at %d in a buffer of %d bytes", local*l.stride.LocalStride+l.stride.Size, len(l.stride.Buf)+l.stride.Device.Len()))
}

// isWhole reports whether only a region could make a block of s bad.
func (s *Selection) isWhole() bool {
	return !s.Picked && (s.Len() == 0 || s.List.blocks != nil || s.at(s.Len()-1, new(run)))
}
