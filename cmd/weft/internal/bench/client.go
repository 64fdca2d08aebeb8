package bench

import (
	"cmp"
	"context"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/weft-fabric/weft"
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
	r := run{link: newLink(ctx, conn, req), count: job.Count, time: cmp.Or(job.Time, runFor)}
	defer r.close()
	r.open(req)
	m := r.measure(cmp.Or(job.Count, r.warmUp()))
	path := slowerPath(r.devicePath(), m.theirPath)
	if r.tell(order{}); r.err != nil {
		return Result{}, r.err
	}
	result := m.result(job, conn.Endpoint.Info().Provider)
	if job.Memory != "" {
		result.Path = &path
	}
	return result, nil
}

// A run is the client's side of a job.
type run struct {
	*link
	count int // 0 to go by time
	time  time.Duration

	// One store serves all passes, since a collection would empty the pools that the warm-up has filled.
	samples []time.Duration
}

func (r *run) open(req request) {
	if r.pattern.equipClient(r.link, req.Size); r.pattern.legs > 0 {
		r.samples = make([]time.Duration, maxLaps)
	}
	if r.postUnmatched(); r.err == nil {
		r.err = Service.Open(r.ctx, r.conn)
	}
	r.tell(req)
	r.hearReply()
	r.sendCrowd(req.Crowd)
	r.remote = r.hearReply().Region
	r.prepareBlocks()
	runtime.GC() // now, rather than during a pass
}

// hearReply returns the server's reply, and fails with the error in it.
func (l *link) hearReply() (theirs reply) {
	l.hear(&theirs)
	l.err = cmp.Or(l.err, theirs.Err())
	return theirs
}

// warmUp makes ever longer passes, and returns the count that would take the job's time.
func (r *run) warmUp() int {
	// The best pass sets the pace, so that a hiccup does not end the warm-up.
	var perSecond float64
	for count := 1; count <= MaxCount/2 && r.err == nil; count *= 2 {
		// A pass too short for the clock says nothing of the pace.
		perSecond = max(perSecond, float64(count)/max(r.measure(count).elapsed, time.Millisecond).Seconds())
		// It also has to put as many operations in flight as the run will.
		deep := count >= min(r.window, cmp.Or(r.count, int(perSecond*r.time.Seconds())))
		long := float64(count) >= perSecond*min(warmFor, r.time/2).Seconds() || r.count > 0 && count >= r.count
		if count > 1 && deep && long {
			break
		}
	}
	count := int(min(max(perSecond*r.time.Seconds(), 1), MaxCount))
	if count > r.window {
		count -= count % r.window
	}
	return count
}

// measure makes one pass.
func (r *run) measure(count int) (m measurement) {
	m.count, m.laps = count, newLaps(count*min(r.pattern.legs, 1), r.samples)
	r.tell(order{count})
	m.allocs = r.pass(count, func() {
		r.awaitStart()
		m.laps.start()
		r.pattern.drive(r.link, count, m.laps)
		m.elapsed, m.posting = m.laps.stop(), r.shuffle.posting
		r.end()
	})
	theirs := r.hearReply()
	m.allocs, m.theirPath = m.allocs+theirs.Allocs, theirs.Path
	return m
}

// devicePath returns the path to the other side, if the run is on a device.
func (l *link) devicePath() (path weft.Path) {
	if l.Memory != "" {
		path, _ = l.ep.Path(l.conn.Peer) // a lost peer shows elsewhere
	}
	return path
}

// slowerPath returns the client's path, unless only the server has moved device memory or has staged it.
func slowerPath(ours, theirs weft.Path) weft.Path {
	if ours.Device == "" || ours.Staged == "" && theirs.Staged != "" {
		ours.Device, ours.Staged = theirs.Device, theirs.Staged
	}
	return ours
}
