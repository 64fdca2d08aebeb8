package bench

import (
	"cmp"
	"context"
	"runtime"
	"time"

	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

const (
	// warmFor is the length of the last pass of the warm-up.
	warmFor = 30 * time.Millisecond
	// runFor is the length of the pass that counts, if no count is given.
	runFor = 500 * time.Millisecond
)

// A Job is one test at one size.
type Job struct {
	Test  *Test
	Size  int
	Count int  // 0 for as many as take about half a second
	Alloc bool // the buffers come from weft.Alloc
}

// Run warms up and then times a job, as the client. After a failure the Conn is
// good only for closing.
func Run(ctx context.Context, conn control.Conn, job Job) (Result, error) {
	r := run{Job: job, ctx: ctx, conn: conn, link: newLink(ctx, conn, job.Alloc)}
	defer r.link.close()
	if err := r.open(); err != nil {
		return Result{}, err
	}
	suitable, err := r.warmUp()
	if err != nil {
		return Result{}, err
	}
	m, err := r.measure(cmp.Or(job.Count, suitable))
	if err != nil {
		return Result{}, err
	}
	return m.result(job, conn.Endpoint.Info().Provider), conn.Send(ctx, order{})
}

// A run is the client's side of a job.
type run struct {
	Job
	ctx  context.Context
	conn control.Conn
	link *link
}

func (r *run) open() error {
	if r.Test.equipClient(r.link, r.Size); r.link.err != nil {
		return r.link.err
	}
	runtime.GC() // now, rather than during a pass
	if err := Service.Open(r.ctx, r.conn); err != nil {
		return err
	}
	if err := r.conn.Send(r.ctx, request{r.Test.Name, r.Size, r.Alloc}); err != nil {
		return err
	}
	theirs, err := r.recvReply()
	r.link.remote = theirs.Region
	return err
}

// recvReply returns the server's reply, or the error in it.
func (r *run) recvReply() (theirs reply, err error) {
	if err = r.conn.Recv(r.ctx, &theirs); err == nil {
		err = theirs.Err()
	}
	return theirs, err
}

// warmUp makes ever longer passes, and returns the count that would take runFor.
func (r *run) warmUp() (int, error) {
	// The best pass sets the pace, so that a hiccup does not end the warm-up.
	var perSecond float64
	for count := 1; count <= MaxCount/2; count *= 2 {
		m, err := r.measure(count)
		if err != nil {
			return 0, err
		}
		// A pass too short for the clock says nothing of the pace.
		perSecond = max(perSecond, float64(count)/max(m.elapsed, time.Millisecond).Seconds())
		// It also has to put as many operations in flight as the run will.
		deep := count >= min(r.Test.window, cmp.Or(r.Count, int(perSecond*runFor.Seconds())))
		if count > 1 && deep && float64(count) >= perSecond*warmFor.Seconds() {
			break
		}
	}
	count := int(min(max(perSecond*runFor.Seconds(), 1), MaxCount))
	if count > r.Test.window {
		count -= count % r.Test.window
	}
	return count, nil
}

// measure makes one pass.
func (r *run) measure(count int) (m measurement, err error) {
	m.count, m.laps = count, newLaps(0)
	if r.Test.legs > 0 {
		m.laps = newLaps(count)
		runtime.GC() // the samples may have set off a collection
	}
	if err := r.conn.Send(r.ctx, order{count}); err != nil {
		return m, err
	}
	m.allocs, err = r.link.pass(count, func() {
		r.link.awaitStart()
		m.laps.start()
		r.Test.drive(r.link, count, m.laps)
		m.elapsed = m.laps.stop()
		r.link.end()
	})
	if err != nil {
		return m, err
	}
	theirs, err := r.recvReply()
	m.allocs += theirs.Allocs
	return m, err
}
