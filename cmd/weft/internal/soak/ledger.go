package soak

import "fmt"

// A ledger checks that one incarnation's messages come once each, and in order.
type ledger struct {
	fault func(Kind, string)

	round   uint32
	seen    uint32 // a bit for each message of the round
	aborted uint32 // those of them that their sender broke off
	earlier uint32 // seen, of the round before
}

// enter records a message, in the order of matching.
func (l *ledger) enter(s stamp, aborted bool) {
	bit := uint32(1) << s.index
	switch {
	case s.round > l.round || s.index >= maxBurst:
		l.fault(Corrupt, fmt.Sprintf("%s came in round %d", s, l.round))
	case s.round == l.round-1 && l.earlier&bit == 0:
		l.fault(Reordered, fmt.Sprintf("%s came after that round's last", s))
	case s.round < l.round || l.seen&bit != 0:
		l.fault(Repeated, fmt.Sprintf("%s came again", s))
	default:
		if l.seen > bit {
			l.fault(Reordered, fmt.Sprintf("%s came after a later one", s))
		}
		if l.seen |= bit; aborted {
			l.aborted |= bit
		}
	}
}

// close holds the round against what its sender was told.
func (l *ledger) close(s stamp, f fates) {
	if s.round < l.round {
		l.fault(Repeated, fmt.Sprintf("%s came again", s))
		return
	}
	for s.index = range maxBurst {
		switch bit := uint32(1) << s.index; {
		case f.sent&bit != 0 && (l.seen&^l.aborted)&bit == 0:
			l.fault(Lost, fmt.Sprintf("%s was reported sent, and did not arrive", s))
		case l.seen&bit != 0 && (f.sent|f.maybe)&bit == 0:
			l.fault(Corrupt, fmt.Sprintf("%s arrived, though reported to have had no effect", s))
		}
	}
	*l = ledger{fault: l.fault, round: s.round + 1, earlier: l.seen}
}
