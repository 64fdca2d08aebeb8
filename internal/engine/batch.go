package engine

import (
	"github.com/weft-fabric/weft/internal/link"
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
	u, c := &e.tx.Usual, connOf(e.peers.Recent(rs[0].Peer))
	if c == nil || !c.Link.HasRoom() || !e.tx.IsUsual(&rs[0], defaults) || u.Flags&c.unqueued == 0 || u.Flags&Report == 0 || c.Link.IsAbandoned() {
		return 0
	}
	messages, bytes := c.Credit.Left()
	entries := e.tx.Sink.Room()
	rs = rs[:min(len(rs), len(entries), messages)]
	// No message takes more than its share of the credit, so all can be paid for.
	rs = u.Run(rs, min(u.Longest, link.InRoom, max(bytes/max(len(rs), 1), wire.FreeBytes)))
	if len(rs) == 0 {
		return 0
	}
	for sent < len(rs) && c.Link.HasRoom() {
		n, size := u.Pack(c.Link.Room()[:], rs[sent:])
		if sent += n; !c.Link.Commit(int(size)) {
			c.Link.EndRecord()
		}
	}
	c.Pay(sent, describeSends(entries[:sent], rs, u.Flags))
	e.tx.Sink.Commit(sent)
	e.countAll(Send, entries[:sent])
	return sent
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
	s, q, from := &e.rx, e.rx.Usual.Queues, e.watchedSource(connOf(e.peers.Recent(rs[0].Peer)))
	if !s.IsUsual(&rs[0], defaults) || !e.onlyPosts(&rs[0], q, from) {
		return 0
	}
	n := s.Post(rs, q.Posted.Room(), from)
	q.Posted.Commit(n, from)
	return n
}
