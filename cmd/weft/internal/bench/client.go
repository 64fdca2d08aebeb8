package bench

import (
	"cmp"
	"context"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

const (
	// warmFor is the length of the last pass of the warm-up, unless the run is short.
	warmFor = 30 * time.Millisecond
	// runFor is the length of the pass that counts, if neither a count nor a time is given.
	runFor = 500 * time.Millisecond
)

// A Job is one test at one size.
type Job struct {
	Test  *Test
	Size  int
	Count int           // 0 to go by Time
	Time  time.Duration // 0 for half a second
	Options
}

// Run warms up and then times a job, as the client. After a failure the Conn is
// good only for closing.
func Run(ctx context.Context, conn control.Conn, job Job) (Result, error) {
	result, err := runJob(ctx, conn, job)
	if err == nil && result.Path != nil && result.Throughput != nil && job.Size > 0 {
		result.Baseline, err = baseline(ctx, conn, job, result)
	}
	return result, err
}

func runJob(ctx context.Context, conn control.Conn, job Job) (Result, error) {
	if err := job.Check(job.Test); err != nil {
		return Result{}, err
	}
	req := request{Test: job.Test.Name, Size: job.Size, Crowd: 1<<62 | rand.Uint64()>>2, Options: job.Options}
	r := run{Job: job, pattern: job.Test.form(&job.Options), ctx: ctx, conn: conn}
	r.Time, r.link = cmp.Or(job.Time, runFor), newLink(ctx, conn, &req, r.pattern)
	defer r.link.close()
	if err := r.open(req); err != nil {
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
	result := m.result(job, conn.Endpoint.Info().Provider)
	if job.Memory != "" {
		result.Path = new(slowerPath(r.link.devicePath(), m.theirPath))
	}
	return result, conn.Send(ctx, order{})
}

// A run is the client's side of a job.
type run struct {
	Job
	*pattern
	ctx  context.Context
	conn control.Conn
	link *link

	// One store serves all passes, since a collection would empty the pools that the warm-up has filled.
	samples []time.Duration
}

func (r *run) open(req request) error {
	if r.equipClient(r.link, r.Size); r.legs > 0 {
		r.samples = make([]time.Duration, maxLaps)
	}
	if r.link.postUnmatched(); r.link.err != nil {
		return r.link.err
	}
	if err := Service.Open(r.ctx, r.conn); err != nil {
		return err
	}
	if err := r.conn.Send(r.ctx, req); err != nil {
		return err
	}
	if _, err := r.recvReply(); err != nil {
		return err
	}
	if err := r.link.sendCrowd(req.Crowd); err != nil {
		return err
	}
	theirs, err := r.recvReply()
	if r.link.remote = theirs.Region; err != nil {
		return err
	}
	defer runtime.GC() // now, rather than during a pass
	return r.link.prepareBlocks()
}

// recvReply returns the server's reply, or the error in it.
func (r *run) recvReply() (theirs reply, err error) {
	if err = r.conn.Recv(r.ctx, &theirs); err == nil {
		err = theirs.Err()
	}
	return theirs, err
}

// warmUp makes ever longer passes, and returns the count that would take the job's time.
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
		deep := count >= min(r.link.window, cmp.Or(r.Count, int(perSecond*r.Time.Seconds())))
		long := float64(count) >= perSecond*min(warmFor, r.Time/2).Seconds() || r.Count > 0 && count >= r.Count
		if count > 1 && deep && long {
			break
		}
	}
	count := int(min(max(perSecond*r.Time.Seconds(), 1), MaxCount))
	if count > r.link.window {
		count -= count % r.link.window
	}
	return count, nil
}

// measure makes one pass.
func (r *run) measure(count int) (m measurement, err error) {
	m.count, m.laps = count, newLaps(count*min(r.legs, 1), r.samples)
	if err := r.conn.Send(r.ctx, order{count}); err != nil {
		return m, err
	}
	m.allocs, err = r.link.pass(count, func() {
		r.link.awaitStart()
		m.laps.start()
		r.drive(r.link, count, m.laps)
		m.elapsed, m.posting = m.laps.stop(), r.link.shuffle.posting
		r.link.end()
	})
	if err != nil {
		return m, err
	}
	theirs, err := r.recvReply()
	m.allocs, m.theirPath = m.allocs+theirs.Allocs, theirs.Path
	return m, err
}
