package check

import (
	"context"

	"github.com/weft-fabric/weft"
)

const (
	writeCaps = weft.CapRMA | weft.CapWrite | weft.CapRemoteWrite
	readCaps  = weft.CapRMA | weft.CapRead | weft.CapRemoteRead
	maxBlocks = 2000
)

func (t traits) writeScript() script { return script{writeCaps, t.write, t.serveWrite} }
func (t traits) readScript() script  { return script{readCaps, t.read, t.serveRead} }

func accessOperations() []operation {
	write := func(name string, t traits) operation { return t.row(name, t.writeScript()) }
	read := func(name string, t traits) operation { return t.row(name, t.readScript()) }
	return []operation{
		write("write", 0),
		write("write-data", withData),
		write("write-inject", injected),
		write("write-fence", fenced),
		write("write-segments", scattered|virtual),
		write("write-blocks", inBlocks),
		write("write-alloc", allocated),
		read("read", 0),
		read("read-segments", scattered|virtual),
		read("read-blocks", inBlocks),
		read("read-alloc", allocated),
	}
}

// layouts returns how the case's data lies at the initiator and in the region.
func (t traits) layouts(s *side) (local, remote layout) {
	switch tx := s.ep.Info().Tx; {
	case t&scattered != 0:
		return newLayout(^s.seed, s.Size, tx.IOVLimit, 1), s.layout(tx.RMAIOVLimit)
	case t&inBlocks != 0:
		l := s.layout(min(2+s.Size/8, maxBlocks))
		return l, l
	case t&aligned != 0:
		return s.layout(1), newLayout(s.seed, s.Size, 1, 8)
	}
	return newLayout(^s.seed, s.Size, 1, 1), s.layout(1)
}

// signal ends the target's wait. It is a message on the link under test, since
// one that follows an access is promised to find the data in place.
func (s *side) signal(flags weft.Flags) {
	s.start(s.sendCall(), weft.Op{Flags: flags}, weft.Completion{Message: weft.Message{Flags: weft.Send | weft.Untagged}})
}

// segments returns the places of l's pieces in a region that lend has made.
func (l layout) segments(r weft.RemoteRegion) []weft.RemoteRegion {
	segments := make([]weft.RemoteRegion, len(l))
	for i, e := range l {
		segments[i] = r.Slice(e.offset-guard, e.len)
	}
	return segments
}

// accessCall returns the read or write of the segments.
func (s *side) accessCall(t traits, event weft.Flags, segments []weft.RemoteRegion) call {
	name, post, one, many := "write", s.ep.PostWrite, s.ep.WriteOp, s.ep.WriteBlocks
	if event == weft.Read {
		name, post, one, many = "read", s.ep.PostRead, s.ep.ReadOp, s.ep.ReadBlocks
	}
	block := func(ctx context.Context, op *weft.Op) (weft.Message, error) {
		if t&inBlocks == 0 {
			return weft.Message{}, one(ctx, op, segments...)
		}
		blocks := make([]weft.Block, len(segments))
		for i, segment := range segments {
			blocks[i] = weft.Block{Buf: op.Bufs[i], Region: segment.Slice(-i, 0), Offset: i}
		}
		return weft.Message{}, many(ctx, op.Peer, blocks)
	}
	return call{name, event, func(op *weft.Op) error { return post(op, segments...) }, block}
}

func (t traits) write(s *side) {
	local, remote := t.layouts(s)
	source := s.buffer(local, s.payload(), t)
	c := s.accessCall(t, weft.Write, remote.segments(s.hear().Region))
	if s.transmit(t, c, source, source.op(t.flags()), weft.Message{Len: s.Size, Flags: weft.RMA | weft.Write}); t&fenced == 0 {
		s.signal(0)
	}
}

func (t traits) serveWrite(s *side) {
	_, remote := t.layouts(s)
	var data []byte
	if !s.overInjected(t) {
		data = s.payload()
		s.count(weft.RemoteWrite, false)
	}
	if t&withData != 0 {
		m := weft.Message{From: s.peer, Len: s.Size, Data: s.remoteData(), Flags: weft.RMA | weft.RemoteWrite | weft.RemoteData}
		s.due = append(s.due, weft.Completion{Message: m})
	}
	s.lend(remote, 1, weft.RemoteWrite, t, nil, data)
}

func (t traits) read(s *side) {
	local, remote := t.layouts(s)
	room := s.buffer(local, nil, t)
	c := s.accessCall(t, weft.Read, remote.segments(s.hear().Region))
	s.start(c, room.op(0), weft.Completion{Message: weft.Message{Len: s.Size, Flags: weft.RMA | weft.Read}})
	s.await()
	s.verify("data read", room, s.payload())
	s.signal(0)
}

func (t traits) serveRead(s *side) {
	_, remote := t.layouts(s)
	s.count(weft.RemoteRead, false)
	s.lend(remote, 1, weft.RemoteRead, t, s.payload(), s.payload())
}
