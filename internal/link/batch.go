package link

import "github.com/weft-fabric/weft/internal/buffer"

// The batch has the frames for the next write. It lies in the connection's own memory while that
// is a [transport.Builder] with room, and is committed piece by piece as it outgrows that. More always
// follows such a piece, so that Queued is not zero until Flush has had the connection send it.

// batched returns the length of the batch, with the pieces that have been committed.
func (w *writer) batched() int { return w.committed + w.batch.Len() }

// reserve returns room at the end of the batch for n bytes or, where the connection's memory ends sooner, for least.
func (l *Link) reserve(least, n int) []byte {
	if room := l.batch.Spare(); len(room) >= n {
		return room
	}
	return l.makeRoom(least, n)
}

func (l *Link) makeRoom(least, n int) []byte {
	if room := l.batch.Spare(); l.inPlace && len(room) >= least {
		return room
	}
	if l.commit(); l.batch.Len() == 0 {
		if l.beginInPlace(least) {
			return l.batch.Spare()
		}
		l.batch.Borrow(l.short[:])
	}
	return l.batch.Reserve(n)
}

// beginInPlace moves the empty batch to the connection's memory, and reports false if that has no room for n bytes.
func (l *Link) beginInPlace(n int) bool {
	if l.builder == nil || l.Blocked {
		return false
	}
	room := l.builder.Reserve(n)
	if l.inPlace = room != nil; l.inPlace {
		l.batch.Borrow(room)
	}
	return l.inPlace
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

// stopBuilding keeps the rest of the batch from being committed.
func (l *Link) stopBuilding() { l.builder, l.inPlace = nil, false }
