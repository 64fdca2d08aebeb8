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

// Run warms up and then times a job that has passed [Options.Check], as the client. After a
// failure the Conn is good only for closing.
func Run(ctx context.Context, conn control.Conn, job Job) (Result, error) {
	result, err := runJob(ctx, conn, job)
	if err == nil && result.Path != nil && result.Throughput != nil && job.Size > 0 {
		result.Baseline, err = baseline(ctx, conn, job, result)
	}
	return result, err
}

func runJob(ctx context.Context, conn control.Conn, job Job) (Result, error) {
	req := request{Test: job.Test.Name, Size: job.Size, Crowd: 1<<62 | rand.Uint64()>>2, Options: job.Options}
	l := newLink(ctx, conn, req)
	defer l.close()
	l.open(req)
	suitable := job.warmUp(l.window, func(count int) time.Duration { return l.measure(count).elapsed })
	m := l.measure(cmp.Or(job.Count, suitable))
	path := slowerPath(l.devicePath(), m.theirPath)
	if l.tell(order{}); l.err != nil {
		return Result{}, l.err
	}
	result := m.result(job, conn.Endpoint.Info().Provider)
	if job.Memory != "" {
		result.Path = &path
	}
	return result, nil
}

// open readies both sides for the passes.
func (l *link) open(req request) {
	if l.pattern.equipClient(l, req.Size); l.pattern.legs > 0 {
		l.samples = make([]int64, maxLaps)
	}
	if l.postUnmatched(); l.err == nil {
		l.err = Service.Open(l.ctx, l.conn)
	}
	l.tell(req)
	l.hearReply()
	l.sendCrowd(req.Crowd)
	l.remote = l.hearReply().Region
	l.prepareBlocks()
	runtime.GC() // now, rather than during a pass
}

// hearReply returns the server's reply, and fails with the error in it.
func (l *link) hearReply() (theirs reply) {
	l.hear(&theirs)
	l.err = cmp.Or(l.err, theirs.Err())
	return theirs
}

// warmUp makes ever longer passes, and returns the count that would take the job's time, in whole windows.
// A pass that takes no time has failed.
func (job Job) warmUp(window int, pass func(count int) time.Duration) int {
	// The best pass sets the pace, so that a hiccup does not end the warm-up.
	var perSecond float64
	goal := cmp.Or(job.Time, runFor)
	for count := 1; count <= MaxCount/2; count *= 2 {
		elapsed := pass(count)
		// A pass too short for the clock says nothing of the pace.
		perSecond = max(perSecond, float64(count)/max(elapsed, time.Millisecond).Seconds())
		// It also has to put as many operations in flight as the run will.
		deep := count >= min(window, cmp.Or(job.Count, int(perSecond*goal.Seconds())))
		long := float64(count) >= perSecond*min(warmFor, goal/2).Seconds() || job.Count > 0 && count >= job.Count
		if elapsed == 0 || count > 1 && deep && long {
			break
		}
	}
	count := int(min(max(perSecond*goal.Seconds(), 1), MaxCount))
	if count > window {
		count -= count % window
	}
	return count
}

// measure makes one pass.
func (l *link) measure(count int) (m measurement) {
	m.count, m.laps = count, newLaps(count*min(l.pattern.legs, 1), l.samples)
	l.tell(order{count})
	m.allocs = l.pass(count, func() {
		l.awaitStart()
		m.laps.start()
		l.pattern.drive(l, count, m.laps)
		m.elapsed, m.posting = m.laps.stop(), l.shuffle.posting
		l.end()
	})
	theirs := l.hearReply()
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
