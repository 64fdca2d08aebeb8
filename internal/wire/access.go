package wire

// MaxSegments bounds the segments of one access, here as in C libfabric.
const MaxSegments = 4

// A Verb says what an access does.
type Verb uint8

// The verbs.
const (
	Write  Verb = iota + 1 // the message goes into the segments
	Read                   // the message is empty, and the reply is the segments
	Atomic                 // the message is operands
	Fetch                  // likewise, and the reply is the old values
)

// A Segment is a range of one of the target's regions.
type Segment struct {
	Key  uint64
	Addr uint64
	Len  int
}

// An Access is what a message flagged Remote is matched by.
type Access struct {
	Verb     Verb
	Op, Type uint8 // of an atomic, numbered as in libfabric
	Count    int
	Segments [MaxSegments]Segment
}

// word returns what stands for a in the place of a tag.
func (a *Access) word() uint64 {
	return uint64(a.Verb) | uint64(a.Op)<<8 | uint64(a.Type)<<16 | uint64(a.Count)<<24
}

func (a *Access) appendSegments(b []byte, order byteOrder) []byte {
	for _, s := range a.Segments[:a.Count] {
		b = order.AppendUint64(order.AppendUint64(order.AppendUint64(b, s.Addr), uint64(s.Len)), s.Key)
	}
	return b
}

// access reads the segments of the access that word describes.
func (r *reader) access(f *Frame, word uint64) {
	if f.Access == nil {
		f.Access = new(Access)
	}
	a := f.Access
	a.Verb, a.Op, a.Type, a.Count = Verb(word), uint8(word>>8), uint8(word>>16), 0
	if a.Verb < Write || a.Verb > Fetch || word>>24 > MaxSegments {
		r.err = violation("access", word)
		return
	}
	a.Count = int(word >> 24)
	for i := range a.Count {
		a.Segments[i] = Segment{Addr: r.word(), Len: r.size(), Key: r.word()}
	}
}
