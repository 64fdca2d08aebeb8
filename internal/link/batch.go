package link

import "github.com/weft-fabric/weft/internal/buffer"

// The batch has the frames for the next write. It lies in the connection's own memory while that
// is a [transport.Builder] with room, and is committed piece by piece as it outgrows that.

// batched returns the length of the batch, with the pieces that have been committed.
func (w *writer) batched() int { return w.committed + w.batch.Len() }

// reserve returns room at the end of the batch for n bytes. If the connection's memory ends sooner, it has at least some.
func (l *Link) reserve(some, n int) []byte {
	if room := l.batch.Spare(); len(room) >= n {
		return room
	}
	return l.makeRoom(some, n)
}

func (l *Link) makeRoom(some, n int) []byte {
	if room := l.batch.Spare(); l.inPlace && len(room) >= some {
		return room
	}
	if l.commit(); l.batch.Len() > 0 {
		return l.batch.Reserve(n)
	}
	if l.builder != nil && !l.Blocked {
		if room := l.builder.Reserve(some); room != nil {
			l.batch.Borrow(room)
			l.inPlace = true
			return room
		}
	}
	l.batch.Borrow(l.short[:])
	return l.batch.Reserve(n)
}

// commit gives the connection what has been built in its memory.
func (l *Link) commit() {
	if n := l.batch.Len(); l.inPlace {
		l.builder.Commit(n)
		l.batch, l.inPlace = buffer.Queue{}, false
		l.Written, l.committed = l.Written+uint64(n), l.committed+n
	}
}

// append adds a copy of b to the batch.
func (l *Link) append(b []byte) {
	for len(b) > 0 {
		n := copy(l.reserve(1, len(b)), b)
		l.batch.Commit(n)
		b = b[n:]
	}
}

// stopBuilding has nothing more committed.
func (l *Link) stopBuilding() { l.builder, l.inPlace = nil, false }
