// Package match pairs posted receives with arriving messages.
//
// A message goes to the earliest posted receive that accepts it, and a receive takes
// the earliest waiting message that it accepts. Where they come in the same order that
// takes one comparison. Otherwise they are hashed, once for each shape of pattern in use,
// so that no search slows down with the number of other tags or senders.
package match

import (
	"github.com/weft-fabric/weft/internal/index"
	"github.com/weft-fabric/weft/internal/sys"
)

// maxSpare bounds the slots that a queue keeps after a burst.
const maxSpare = 8192

// A Source stands for one sender. It must not be copied.
type Source struct {
	posted, waiting int
}

// Posted returns the number of receives that only s can satisfy.
func (s *Source) Posted() int { return s.posted }

// Waiting returns the number of its messages that wait.
func (s *Source) Waiting() int { return s.waiting }

// A Pattern says which messages are wanted.
type Pattern struct {
	Tag    uint64
	Ignore uint64  // tag bits that may differ
	From   *Source // nil for any sender
}

// Accepts reports whether p wants a message.
func (p *Pattern) Accepts(tag uint64, from *Source) bool {
	return (p.Tag^tag)&^p.Ignore == 0 && (p.From == nil || p.From == from)
}

// A shape is what a pattern compares.
type shape struct {
	ignore   uint64
	directed bool
}

func (p *Pattern) shape() shape { return shape{p.Ignore, p.From != nil} }

// hash is the same for a message and for all patterns of shape s that accept it.
func (s shape) hash(tag uint64, from *Source) index.Hash {
	if !s.directed {
		from = nil
	}
	return index.Of(tag|s.ignore, sys.Address(from))
}
