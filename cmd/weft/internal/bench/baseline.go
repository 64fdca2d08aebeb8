package bench

import (
	"cmp"
	"context"
	"fmt"
	"time"
	"unsafe"

	"github.com/weft-fabric/weft/cmd/weft/internal/control"
	"github.com/weft-fabric/weft/cuda"
	"github.com/weft-fabric/weft/internal/memory"
)

// A Baseline is the bandwidth that a run on device memory could reach at best.
type Baseline struct {
	Of       string  `json:"of"` // the driver's copy "d2d", "d2h" or "h2d", or the "link" with host memory
	MBPerSec float64 `json:"mb_per_sec"`
	Ratio    float64 `json:"ratio"` // of the run's to this
}

// copyFor is the most time that one of the driver's copies is given.
const copyFor = 100 * time.Millisecond

var copyNames = [...]string{memory.ToHost: "d2h", memory.ToDevice: "h2d", memory.Across: "d2d"}

// baseline measures that of a job's result: a copy on the device if the peer shares it, and otherwise
// the slowest stage on the way.
func baseline(ctx context.Context, conn control.Conn, job Job, r Result) (*Baseline, error) {
	var slowest *Baseline
	ways := []memory.Direction{memory.Across}
	if r.Path.Provider != "shm" && r.Path.Device != "ipc" {
		job.Memory = ""
		link, err := runJob(ctx, conn, job)
		if err != nil {
			return nil, fmt.Errorf("baseline of the link: %w", err)
		}
		slowest, ways = &Baseline{Of: "link", MBPerSec: link.MBPerSec}, []memory.Direction{memory.ToHost, memory.ToDevice}
	}
	for _, way := range ways {
		rate, err := copyRate(way, job.Size, min(copyFor, cmp.Or(job.Time, copyFor)))
		if err != nil {
			return nil, fmt.Errorf("baseline of %s: %w", copyNames[way], err)
		}
		if slowest == nil || rate < slowest.MBPerSec {
			slowest = &Baseline{Of: copyNames[way], MBPerSec: round(rate, 6)}
		}
	}
	slowest.Ratio = round(r.MBPerSec/slowest.MBPerSec, 3)
	return slowest, nil
}

// copyRate returns the megabytes per second of the driver's copies of one size, back to back on a stream.
// It goes below package cuda, whose copies wait one by one and take pageable memory: that would flatter Weft.
func copyRate(way memory.Direction, size int, d time.Duration) (float64, error) {
	b, err := cuda.Alloc(0, 2*size)
	if err != nil {
		return 0, err
	}
	defer func() { _ = cuda.Free(b) }()
	device := memory.Buffer(b).Device()
	c := memory.Copy{To: b.Addr() + uintptr(size), From: b.Addr(), Len: size}
	if way != memory.Across {
		pinned, err := device.AllocHost(size)
		if err != nil {
			return 0, err
		}
		defer device.FreeHost(pinned)
		if at := uintptr(unsafe.Pointer(unsafe.SliceData(pinned))); way == memory.ToHost {
			c.To = at
		} else {
			c.From = at
		}
	}
	q, err := device.NewQueue()
	if err != nil {
		return 0, err
	}
	defer q.Close()

	// The best pass counts. They double, so that the wait at the end of one comes to matter little.
	var best float64
	for count, end := 1, now()+d; count <= 2 || now() < end; count = min(2*count, window) {
		start := now()
		for i := 0; i < count && err == nil; i++ {
			err = q.Start(way, []memory.Copy{c})
		}
		if err = cmp.Or(err, q.Wait()); err != nil {
			return 0, err
		}
		best = max(best, float64(count)*float64(size)/1e6/max(now()-start, 1).Seconds())
	}
	return best, nil
}
