// Package ping times round trips to a listener, and tells which path they take.
package ping

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
	"github.com/weft-fabric/weft/xdp"
)

// MaxCount is the most round trips in one run.
const MaxCount = 1_000_000

// A probe is its number, and comes back as it is. An empty one ends the session.
const (
	tagProbe  = 0x70696e67
	probeSize = 8
)

// Service is the listener's side.
var Service = &control.Service{Name: "ping", Port: 47595, Version: 1, Session: echo}

func echo(ctx context.Context, c control.Conn) error {
	for room := make([]byte, probeSize); ; {
		probe, err := c.Endpoint.Recv(ctx, c.Peer, tagProbe, room)
		if err != nil || probe.Len == 0 {
			return err
		}
		if err := c.Endpoint.Send(ctx, c.Peer, tagProbe, probe.Buf); err != nil {
			return err
		}
	}
}

// A Result describes a run that was answered. Its times are in microseconds.
type Result struct {
	Path    weft.Path `json:"path"`
	Connect float64   `json:"connect_usec"` // until the listener's first answer
	Count   int       `json:"count"`
	Min     float64   `json:"min_usec"`
	Median  float64   `json:"p50_usec"`
	Max     float64   `json:"max_usec"`

	Rails []weft.PeerRail `json:"rails,omitempty"`
	XDP   []xdp.Interface `json:"xdp,omitempty"` // left to the caller
}

// Run makes count round trips. The timeout is for each, and for connecting.
func Run(ctx context.Context, c control.Conn, count int, timeout time.Duration) (*Result, error) {
	connect, err := timed(ctx, timeout, func(ctx context.Context) error { return Service.Open(ctx, c) })
	if err != nil {
		return nil, err
	}
	trips := make([]float64, count)
	for i := range trips {
		if trips[i], err = timed(ctx, timeout, func(ctx context.Context) error { return trip(ctx, c, i) }); err != nil {
			return nil, fmt.Errorf("round trip %d of %d: %w", i+1, count, err)
		}
	}
	rails := awaitRails(ctx, c, timeout)
	path, err := c.Endpoint.Path(c.Peer)
	if err != nil {
		return nil, err
	}
	// A listener that misses this sees the endpoint close.
	_, _ = timed(ctx, timeout, func(ctx context.Context) error { return c.Endpoint.Send(ctx, c.Peer, tagProbe, nil) })
	slices.Sort(trips)
	return &Result{path, connect, count, trips[0], trips[(count-1)/2], trips[count-1], rails, nil}, nil
}

// awaitRails returns those to the listener, once each is up or down.
func awaitRails(ctx context.Context, c control.Conn, timeout time.Duration) (rails []weft.PeerRail) {
	const lookEvery = 10 * time.Millisecond
	for began := time.Now(); ; time.Sleep(lookEvery) {
		for _, p := range c.Endpoint.Stats().Peers {
			if p.Peer == c.Peer {
				rails = p.Rails
			}
		}
		connecting := slices.ContainsFunc(rails, func(r weft.PeerRail) bool { return r.State == "connecting" })
		if !connecting || ctx.Err() != nil || time.Since(began) > timeout {
			return rails
		}
	}
}

func timed(ctx context.Context, timeout time.Duration, f func(context.Context) error) (usec float64, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	began := time.Now()
	err = f(ctx)
	return float64(time.Since(began)) / float64(time.Microsecond), err
}

func trip(ctx context.Context, c control.Conn, number int) error {
	probe := binary.LittleEndian.AppendUint64(nil, uint64(number))
	if err := c.Endpoint.Send(ctx, c.Peer, tagProbe, probe); err != nil {
		return err
	}
	answer, err := c.Endpoint.Recv(ctx, c.Peer, tagProbe, make([]byte, probeSize))
	if err == nil && !bytes.Equal(answer.Buf, probe) {
		return fmt.Errorf("the answer is %x instead of %x", answer.Buf, probe)
	}
	return err
}
