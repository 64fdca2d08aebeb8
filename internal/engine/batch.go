package engine

import (
	"github.com/weft-fabric/weft/internal/engine/match"
	"github.com/weft-fabric/weft/internal/link"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/wire"
)

// PostSends posts requests under one hold of the lock, up to the first that is refused or has a
// trigger, and returns their number. They share system calls, or records of shared memory.
func (e *Endpoint) PostSends(rs []Request, defaults Flags) (int, error) {
	return e.postAll(rs, defaults, true)
}

// PostRecvs is likewise for receives.
func (e *Endpoint) PostRecvs(rs []Request, defaults Flags) (int, error) {
	return e.postAll(rs, defaults, false)
}

func (e *Endpoint) postAll(rs []Request, defaults Flags, sends bool) (done int, err error) {
	if !e.enabled.Load() {
		return 0, errNotEnabled
	}
	e.w.Lock()
	var n int
	for ; done < len(rs) && rs[done].Trigger == nil; done += max(n, 1) {
		if sends {
			if n = e.sendRun(rs[done:], defaults); n == 0 {
				_, err = e.send(&rs[done], defaults, batchCall)
			}
		} else if n = e.recvRun(rs[done:], defaults); n == 0 {
			_, err = e.recv(&rs[done], defaults, postedCall)
		}
		if err != nil {
			break
		}
	}
	e.w.ReleaseHeld()
	e.w.Unlock()
	return done, err
}

// A batch is mostly runs of usual requests for one peer. Finding out that they need nothing
// special is most of the work, and is done once for each run.

// sendRun sends the run at the start of rs through shared memory, or some of it, and returns how many.
func (e *Endpoint) sendRun(rs []Request, defaults Flags) (sent int) {
	u, c := &e.tx.usual, e.recentConn(rs[0].Peer)
	if c == nil || !c.link.HasRoom() || !e.tx.isUsual(&rs[0], defaults) || u.flags&c.unqueued == 0 || u.flags&Report == 0 || c.link.IsAbandoned() {
		return 0
	}
	messages, bytes := c.credit.Left()
	entries := e.tx.sink.Room()
	rs = rs[:min(len(rs), len(entries), messages)]
	// No message takes more than its share of the credit, so all can be paid for.
	rs = u.run(rs, min(u.longest, link.InRoom, max(bytes/max(len(rs), 1), wire.FreeBytes)))
	if len(rs) == 0 {
		return 0
	}
	for sent < len(rs) && c.link.HasRoom() {
		n, size := u.pack(c.link.Room()[:], rs[sent:])
		if sent += n; !c.link.Commit(int(size)) {
			c.link.EndRecord()
		}
	}
	c.pay(sent, describeSends(entries[:sent], rs, u.flags))
	e.tx.sink.Commit(sent)
	e.countAll(Send, entries[:sent])
	return sent
}

// run returns the requests at the start of rs that are like u, have one peer, and are not too long.
func (u *usual) run(rs []Request, longest int) []Request {
	for i := range rs {
		if r := &rs[i]; u.differs(r)|uint64(r.Peer^rs[0].Peer)|sys.Address(r.Trigger) != 0 || len(r.Buf) > longest {
			return rs[:i]
		}
	}
	return rs
}

// pack builds the frames that fit in room, and returns their number and their size.
func (u *usual) pack(room []byte, rs []Request) (n int, size uint32) {
	for ; n < len(rs); n++ {
		r, at := &rs[n], size
		if int(at)+wire.MaxPlain+len(r.Buf) > len(room) {
			break
		}
		wire.PutPlain((*[wire.MaxPlain]byte)(room[at:]), u.kind, len(r.Buf), r.Tag, r.Data)
		at += uint32(u.header)
		size = at + uint32(len(r.Buf))
		sys.CopyTo(room, at, r.Buf)
	}
	return n, size
}

// describeSends returns what their bytes cost of the credit.
func describeSends(entries []Entry, rs []Request, flags Flags) (cost int) {
	for i := range rs[:len(entries)] {
		r := &rs[i]
		describeSend(&entries[i], flags, r.Context, r.Tag, len(r.Buf))
		cost += wire.Cost(len(r.Buf))
	}
	return cost
}

// recvRun posts the run at the start of rs, or some of it, and returns how many.
func (e *Endpoint) recvRun(rs []Request, defaults Flags) int {
	s, q, from := &e.rx, e.rx.usual.queues, e.watchedSource(e.recentConn(rs[0].Peer))
	if !s.isUsual(&rs[0], defaults) || !e.onlyPosts(&rs[0], q, from) {
		return 0
	}
	room := q.posted.Room()
	n := s.usual.post(rs[:min(len(rs), len(room), s.usual.size-s.used)], room, from)
	q.posted.Commit(n, from)
	s.used += n
	return n
}

func (u *usual) post(rs []Request, room []match.Receive, from *match.Source) (n int) {
	for room = room[:len(rs)]; n < len(rs); n++ {
		r, posted := &rs[n], &room[n]
		if u.differs(r)|uint64(r.Peer^rs[0].Peer)|sys.Address(r.Trigger) != 0 {
			break
		}
		posted.Tag, posted.Ignore, posted.Context, posted.Flags, posted.From, posted.Buf = r.Tag, r.Ignore, r.Context, uint64(u.flags), from, r.Buf
	}
	return n
}
