package check

import "github.com/weft-fabric/weft"

// A fault is a reason for a target to refuse an access.
type fault struct {
	name string
	code weft.Errno
	// spoil changes the last segment, so that those before it would do.
	spoil func(last *weft.RemoteRegion, whole weft.RemoteRegion)
}

var (
	noRight      = fault{name: "rights", code: weft.ErrAccess}
	closedRegion = fault{name: "closed", code: weft.ErrNoKey}
	misaligned   = fault{"misaligned", weft.ErrInvalid, func(last *weft.RemoteRegion, _ weft.RemoteRegion) { last.Addr-- }}

	faults = []fault{
		{"key", weft.ErrNoKey, func(last *weft.RemoteRegion, _ weft.RemoteRegion) { last.Key++ }},
		{"overrun", weft.ErrRange, func(last *weft.RemoteRegion, _ weft.RemoteRegion) { last.Addr += 8 }},
		{"underrun", weft.ErrRange, func(last *weft.RemoteRegion, whole weft.RemoteRegion) { last.Addr = whole.Addr - 8 }},
		noRight,
		closedRegion,
	}
)

// A verb is a kind of access.
type verb struct {
	word  string
	flags weft.Flags // of its completion
	needs weft.Caps
	sizes []int // at which it is refused: whole, copied or not, and offered first on each transport
	long  int   // the one of those that a mapped region has beside the first
}

var (
	writing  = verb{"write", weft.RMA | weft.Write, writeCaps, []int{8, 8<<10 + 1, 64<<10 + 1, 1<<20 + 1}, 64<<10 + 1}
	reading  = verb{"read", weft.RMA | weft.Read, readCaps, writing.sizes, writing.long}
	updating = verb{"atomic", weft.Atomic | weft.Read, atomicCaps, []int{8, atomicLimit}, atomicLimit}
)

// A refusal is an access that is to fail, and change nothing at either side.
type refusal struct {
	fault
	verb
	traits traits
}

func refusals() (all []refusal) {
	for _, f := range faults {
		all = append(all, refusal{f, writing, 0}, refusal{f, reading, 0}, refusal{f, updating, 0})
	}
	return append(all, refusal{misaligned, updating, 0})
}

func (r refusal) title() string  { return "refuse-" + r.word + "-" + r.name }
func (r refusal) script() script { return script{r.needs, r.initiate, r.serve} }

func refusalOperations() (operations []operation) {
	for _, r := range refusals() {
		operations = append(operations, operation{r.title(), r.sizes, allStyles, false, r.script()})
	}
	return operations
}

func (r refusal) remoteLayout(s *side) layout {
	switch {
	case r.flags&weft.Atomic == 0 && r.traits&aligned == 0:
		return s.layout(min(2, s.ep.Info().Tx.RMAIOVLimit))
	case r.name == misaligned.name:
		return layout{{guard + 8, s.Size}} // with room to slip back
	}
	return newLayout(s.seed, s.Size, 1, 8)
}

func (r refusal) initiate(s *side) {
	data := payload(^s.seed, s.Size)
	local, old := s.buffer(s.layout(1), data, 0), s.buffer(s.layout(1), nil, 0)
	region := s.hear().Region
	segments := r.remoteLayout(s).segments(region)
	if r.spoil != nil {
		r.spoil(&segments[len(segments)-1], region)
	}
	c, op := s.accessCall(0, r.flags&^weft.RMA, segments), local.op(0)
	if r.flags&weft.Atomic != 0 {
		u := weft.Update{Op: weft.AtomicSum, Type: weft.Uint64, Operand: local.bytes(), Old: old.bytes()}
		c, op = s.atomicCall(u, segments), weft.Op{}
	}
	s.start(c, op, weft.Completion{Err: r.code, Message: weft.Message{Flags: r.flags}})
	s.await()
	s.verify("local buffer", local, data)
	s.verify("old values", old, nil)
	s.signal(0) // which shows that the link has survived
}

func (r refusal) serve(s *side) {
	if r.name == closedRegion.name {
		r.traits |= revoked
	}
	s.lend(r.remoteLayout(s), 1, r.rights(), r.traits, s.payload(), s.payload())
}

// rights returns those of the region that refuses.
func (r refusal) rights() weft.Flags {
	switch {
	case r.name != noRight.name:
		return weft.RemoteRead | weft.RemoteWrite
	case r.flags == weft.RMA|weft.Read:
		return weft.RemoteWrite
	}
	return weft.RemoteRead
}
