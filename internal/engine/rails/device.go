package rails

import (
	"cmp"
	"slices"
	"time"

	"github.com/weft-fabric/weft/internal/engine/listen"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/list"
	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/wire"
)

// maxTries bounds the flows that one piece may be lost with, since it may be what breaks them.
const maxTries = wire.MaxPairs + 2

var (
	errNoWay    = errno.Unreachable.With("every rail that reaches the peer's memory has failed")
	errDeclined = errno.IO.With("the rail's device declined a transfer")
	errBroken   = errno.TimedOut.With("the rail's device does not answer")
)

// A Device is a bond of RDMA connections, as a [transport.Device]. It cuts transfers into pieces
// for the rails, and repeats those that a failure leaves in doubt. An atomic cannot be repeated,
// so it has none, and they go through the stream.
type Device struct {
	*Bond
	devices []*end // one for each of ours

	waiting  list.List[piece] // for a flow, in the order of their transfers
	finished list.List[job]   // those whose handler has yet to be told
	patience loop.Timer       // runs while a piece has no flow that could take it
	fence    uint64           // the latest of any job, before which no other write begins: that one may have been canceled
	ways     []*flow          // scratch
	spare    []*piece
	jobs     []*job
}

var _ transport.Device = (*Device)(nil)

// A job is a transfer under way.
type job struct {
	*transport.Transfer
	left int // bytes
	// fence is how much of the stream the peer must have taken. A write that was lost with
	// its rail could land after a later one, until the peer has read that this is closed.
	fence uint64
	node  list.Node[job]
}

// A piece is a part of a job. While it waits, it may be cut further.
type piece struct {
	transport.Transfer
	d        *Device
	job      *job
	from, to int
	tries    int

	flow    *flow
	sentAt  time.Duration
	own     transport.Pin // made for this piece alone
	settled bool          // its device has finished it, and only has yet to say so
	node    list.Node[piece]
}

// moves are the transfers on a flow.
type moves struct {
	device transport.Breaker // nil until it is admitted, and unless it is one
	pieces list.List[piece]
	moving meter
}

func transfers(f *flow) (*meter, bool) { return &f.moving, f.moving.isFull() }

// isStuck reports whether f's transfers are overdue.
func (f *flow) isStuck(now time.Duration) bool {
	return !f.pieces.Empty() && now-max(f.pieces.First().sentAt, f.moving.at, f.meter.at) > f.moving.patience()
}

// Atomics implements [transport.Device].
func (*Device) Atomics() bool { return false }

// Declines implements [transport.Device]. It does without devices that decline, if that leaves two, as Pin does.
// Which rails are up does not count, since a transfer that has begun cannot turn to the stream.
func (d *Device) Declines() bool {
	willing := 0
	for _, e := range d.devices {
		if !e.pinner.Declines() {
			willing++
		}
	}
	return willing < min(2, len(d.devices))
}

// Admit has nothing to do, since each rail is admitted as it joins.
func (*Device) Admit() {}

// Start implements [transport.Direct].
func (d *Device) Start(t *transport.Transfer) bool {
	if d.closed || t.Verb != transport.Read && t.Verb != transport.Write || d.Declines() {
		return false
	}
	j := pop(&d.jobs)
	*j = job{Transfer: t, left: t.Local.Len()}
	p := d.newPiece(j, 0, j.left)
	d.waiting.Push(&p.node, p)
	d.launch(false)
	return true
}

func pop[T any](spare *[]*T) (v *T) {
	last := len(*spare) - 1
	if last < 0 {
		return new(T)
	}
	v, *spare = (*spare)[last], (*spare)[:last]
	return v
}

func (d *Device) newPiece(j *job, from, to int) *piece {
	p := pop(&d.spare)
	if p.d == nil {
		p.d, p.Done = d, p.done
	}
	p.job, p.from, p.to, p.tries = j, from, to, 0
	return p
}

// launch gives the waiting pieces to the flows, as far as these have room or the pieces cannot wait.
func (d *Device) launch(urgent bool) {
	for now := d.loop.Clock(); !d.waiting.Empty(); {
		p := d.waiting.First()
		if p.job.Verb == transport.Write && p.job.fence < d.fence && d.acked < d.fence && !urgent {
			return
		}
		ways := d.waysFor(p.job.Transfer)
		if len(ways) == 0 {
			if !d.patience.Running() {
				d.loop.After(&d.patience, cmp.Or(d.set.cfg.Timeout, listen.DefaultTimeout), func() { d.fail(errNoWay) })
			}
			return
		}
		d.loop.Stop(&d.patience)
		f := choose(ways, transfers, p.to-p.from, now, urgent)
		if f == nil {
			return
		}
		// A piece costs more than a record, if it has to be pinned.
		if size := 4 * f.moving.recordSize(); p.to-p.from > size+stripeFrom {
			rest := p
			p = d.newPiece(rest.job, rest.from, rest.from+size)
			p.tries, rest.from = rest.tries, p.to
		} else {
			d.waiting.Remove(&p.node)
		}
		d.start(p, f, now)
	}
}

// waysFor returns the flows that reach the peer's memory in t, nearest to ours first.
func (d *Device) waysFor(t *transport.Transfer) []*flow {
	d.ways = d.ways[:0]
	for _, f := range d.flows {
		if _, ok := placeOn(t.Place, f); ok && !f.device.Declines() {
			d.ways = append(d.ways, f)
		}
	}
	local, ok := t.Pin.(*pin)
	if !ok {
		return d.ways
	}
	slices.SortStableFunc(d.ways, func(a, b *flow) int { return cmp.Compare(local.rank(a.pair.end), local.rank(b.pair.end)) })
	// The others would have to pin each piece, and are only a last resort.
	if i := slices.IndexFunc(d.ways, func(f *flow) bool { return local.on(f.pair.end) == nil }); i > 0 {
		return d.ways[:i]
	}
	return d.ways
}

func (d *Device) start(p *piece, f *flow, now time.Duration) {
	t := p.job.Transfer
	p.Place, _ = placeOn(t.Place, f)
	p.Verb, p.Local, p.Addr, p.Pin = t.Verb, t.Local.Slice(p.from, p.to), p.Addr+uint64(p.from), nil
	if local, ok := t.Pin.(*pin); ok {
		p.Pin = local.on(f.pair.end)
	}
	p.flow, p.sentAt, p.settled = f, now, false
	f.pieces.Push(&p.node, p)
	f.moving.start(p.to-p.from, now)
	d.watch(tickEvery)

	var err error
	if p.Pin == nil && p.Local.IsDevice() {
		p.own, err = f.device.Pin(p.Local, transport.LocalNeed(t.Verb))
		p.Pin = p.own
	}
	if d.set.w.Rearm(); err != nil || !f.device.Start(&p.Transfer) {
		d.lose(f, cmp.Or(err, errDeclined))
	}
}

// done is called by a flow's device, like a handler.
func (p *piece) done() {
	d, f := p.d, p.flow
	f.moving.record(p.to-p.from, p.sentAt, p.sentAt, d.loop.Clock())
	p.land()
	p.finish()
	f.moved()
	d.advance()
}

// land takes p from its flow, whose device has let go of it.
func (p *piece) land() {
	if p.flow.pieces.Remove(&p.node); p.own != nil {
		p.own.Unpin()
	}
	p.own, p.Pin, p.Local = nil, nil, p.Local.Slice(0, 0)
}

func (p *piece) finish() {
	d, j, n := p.d, p.job, p.to-p.from
	if j.Verb == transport.Read {
		p.flow.pair.tally(0, n)
	} else {
		p.flow.pair.tally(n, 0)
	}
	if j.left -= n; j.left == 0 {
		d.finished.Push(&j.node, j)
	}
	p.job, p.flow, p.Local.Host, d.spare = nil, nil, nil, append(d.spare, p)
}

// advance starts what there is room for, and tells the handler what has ended.
func (d *Device) advance() {
	if d.h == nil {
		return
	}
	if !d.waiting.Empty() {
		d.launch(false)
	}
	for j := d.finished.First(); j != nil && j.fence <= d.acked; j = d.finished.First() {
		d.finished.Remove(&j.node)
		t := j.Transfer
		j.Transfer, d.jobs = nil, append(d.jobs, j)
		t.Done()
	}
}

// recover has the other flows do the pieces of f, which is closed.
func (d *Device) recover(f *flow) {
	next, hopeless := d.waiting.Head(), false
	for p := range f.pieces.All {
		if p.land(); p.settled {
			p.finish() // its buffer may be another's by now
			continue
		}
		if p.tries++; p.job.Verb == transport.Write {
			p.job.fence, d.fence = d.end, d.end
		}
		hopeless = hopeless || p.tries == maxTries
		d.waiting.Insert(&p.node, p, next)
	}
	if hopeless {
		d.fail(errNoWay)
	}
}

// Settle implements [transport.Device]. Some of the transfers are being canceled, but it is not known which, so all are finished.
func (d *Device) Settle() {
	for !d.closed {
		if d.launch(true); !d.waiting.Empty() {
			d.fail(errNoWay)
			return
		}
		i := slices.IndexFunc(d.flows, func(f *flow) bool { return !f.settle() })
		if i < 0 {
			return
		}
		d.lose(d.flows[i], errBroken)
	}
}

// settle reports whether f's device has finished all its pieces.
func (f *flow) settle() bool {
	if f.pieces.Empty() {
		return true
	}
	if f.device.Settle(); f.device.IsBroken() {
		return false
	}
	for p := range f.pieces.All {
		p.settled = true
	}
	return true
}

// stop is for a stream that drains, and whose handler is done with its buffers.
func (d *Device) stop() {
	d.Settle()
	d.finished = list.List[job]{}
}

// drop forgets the transfers of a stream whose flows are closed.
func (d *Device) drop() {
	for _, p := range d.pairs {
		if p != nil && p.flow != nil {
			for piece := range p.flow.pieces.All {
				piece.land()
			}
		}
	}
	d.loop.Stop(&d.patience)
	d.waiting, d.finished = list.List[piece]{}, list.List[job]{}
}
