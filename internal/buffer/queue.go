package buffer

const minQueue = 4 << 10

// A Queue is a first-in, first-out run of bytes that holds memory only while
// it is not empty. The zero value is empty.
type Queue struct {
	data  []byte // the queued bytes, within store
	store *Buffer
}

// Len returns the number of bytes queued.
func (q *Queue) Len() int { return len(q.data) }

// Bytes returns the queued bytes, valid until q next changes.
func (q *Queue) Bytes() []byte { return q.data }

// Borrow empties q, and has it start out in room.
func (q *Queue) Borrow(room []byte) {
	q.store.Release()
	*q = Queue{data: room[:0:len(room)]}
}

// Spare returns the room that Reserve has without moving the queued bytes.
func (q *Queue) Spare() []byte { return q.data[len(q.data):cap(q.data)] }

// Append queues a copy of b.
func (q *Queue) Append(b []byte) { q.Commit(copy(q.Reserve(len(b)), b)) }

// Reserve returns room for at least n bytes, of which Commit then queues the first.
func (q *Queue) Reserve(n int) []byte {
	if n > cap(q.data)-len(q.data) {
		q.grow(n)
	}
	return q.Spare()
}

// Commit queues n bytes of what Reserve has returned.
func (q *Queue) Commit(n int) { q.data = q.data[:len(q.data)+n] }

func (q *Queue) grow(n int) {
	store := Get(max(2*len(q.data)+n, minQueue))
	q.data = append(store.B[:0], q.data...)
	q.store.Release()
	q.store = store
}

// Discard drops the first n bytes.
func (q *Queue) Discard(n int) {
	if q.data = q.data[n:]; len(q.data) == 0 {
		q.Reset()
	}
}

// Reset drops everything.
func (q *Queue) Reset() {
	q.store.Release()
	*q = Queue{}
}
