package bench

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/weft-fabric/weft"
)

const (
	// warmFor is the length of the last pass of the warm-up.
	warmFor = 30 * time.Millisecond
	// runFor is the length of the pass that counts, if no count is given.
	runFor = 500 * time.Millisecond
	// answerWithin leaves a listener time to finish another client's run.
	answerWithin = time.Minute
)

// A Client measures the way to one server. After a failed run it is good only
// for Close.
type Client struct {
	ep   *weft.Endpoint
	peer weft.Peer
}

// NewClient returns a client of the server at dest. With a zero src it uses the
// local address that routes there.
func NewClient(src, dest weft.Address) (*Client, error) {
	hints := Hints()
	hints.Src, hints.Dest = src, dest
	infos, err := weft.GetInfo(hints)
	if err != nil {
		return nil, err
	}
	ep, err := weft.OpenEndpoint(infos[0], nil)
	if err != nil {
		return nil, err
	}
	peer, err := ep.AddressVector().Insert(infos[0].Dest)
	if err != nil {
		return nil, errors.Join(err, ep.Close())
	}
	return &Client{ep, peer}, nil
}

// Close frees c.
func (c *Client) Close() error { return c.ep.Close() }

// Run warms up and then times count messages, or with a count of 0 as many as
// take about half a second.
func (c *Client) Run(ctx context.Context, test *Test, size, count int) (Result, error) {
	r := run{control: control{ctx, c.ep, c.peer}, test: test}
	if err := r.open(size); err != nil {
		return Result{}, err
	}
	suitable, err := r.warmUp()
	if err != nil {
		return Result{}, err
	}
	if count == 0 {
		count = suitable
	}
	m, err := r.measure(count)
	if err != nil {
		return Result{}, err
	}
	return m.result(test, c.ep.Info().Provider, size), r.send(order{})
}

// A run is the client's side of one test at one size.
type run struct {
	control
	test *Test
	link *link
}

func (r *run) open(size int) error {
	r.link = newLink(&r.control, size, r.test.answerSize(size))
	runtime.GC() // now, rather than during a pass

	ctx, cancel := context.WithTimeout(r.ctx, answerWithin)
	defer cancel()
	c := control{ctx, r.ep, r.peer}
	err := c.send(request{version, r.test.Name, size})
	if err == nil {
		_, err = c.recvReply()
	}
	if errors.Is(err, weft.ErrConnRefused) || errors.Is(err, weft.ErrTimedOut) {
		return fmt.Errorf(`%w (is "weft bench --listen" running there?)`, err)
	}
	return err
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
		if count > 1 && float64(count) >= perSecond*warmFor.Seconds() {
			break
		}
	}
	count := int(min(max(perSecond*runFor.Seconds(), 1), MaxCount))
	if count > r.test.window {
		count -= count % r.test.window
	}
	return count, nil
}

// measure makes one pass.
func (r *run) measure(count int) (m measurement, err error) {
	m.count, m.laps = count, newLaps(0)
	if r.test.echo {
		m.laps = newLaps(count)
		runtime.GC() // the samples may have set off a collection
	}
	if err := r.send(order{count}); err != nil {
		return m, err
	}
	m.allocs, err = r.link.pass(r.test.answers(count), func() {
		r.link.awaitStart()
		m.laps.start()
		r.test.drive(r.link, count, m.laps)
		m.elapsed = m.laps.stop()
	})
	if err != nil {
		return m, err
	}
	theirs, err := r.recvReply()
	m.allocs += theirs.Allocs
	return m, err
}
