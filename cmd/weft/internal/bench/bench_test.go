package bench

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

func TestCheckPayloadNamesTheOffset(t *testing.T) {
	b := fillPayload(make([]byte, 5000))
	if err := checkPayload(b, 0); err != nil {
		t.Fatal(err)
	}
	b[4321] = 0
	if err := checkPayload(b, 0); err == nil || !strings.Contains(err.Error(), "offset 4321") {
		t.Errorf("checkPayload = %v", err)
	}
}

func TestLapsAddUpToThePass(t *testing.T) {
	l := newLaps(100, make([]int64, maxLaps))
	l.start()
	for i := range 100 {
		l.mark(i)
	}
	left := float64(l.stop())
	for _, lap := range l.samples {
		left -= float64(lap) * l.tick
	}
	if left < -0.01 || left > 1 {
		t.Errorf("%v ns are in no lap", left)
	}
	if n := len(newLaps(MaxCount, make([]int64, maxLaps)).samples); n > maxLaps || n < maxLaps/2 {
		t.Errorf("the longest pass keeps %d laps", n)
	}
}

func TestLatencyIsHalfARoundTrip(t *testing.T) {
	m := measurement{count: 100, allocs: 100, laps: newLaps(100, make([]int64, maxLaps))}
	m.laps.tick = 0.5
	for i := range 100 {
		m.laps.samples[i] = int64(100-i) * 4000
		m.elapsed += time.Duration(100-i) * 2 * time.Microsecond
	}
	if r := m.result(Job{Test: Lookup("lat")}, "tcp"); *r.Latency != (Latency{50.5, 50, 90, 99, 100}) || r.AllocsPerMsg != 0.5 {
		t.Errorf("got %+v, %+v", r, r.Latency)
	}
}

func TestPostTimeIsAMeanInMicroseconds(t *testing.T) {
	m := measurement{count: 4, elapsed: time.Second, posting: 10 * time.Microsecond}
	if r := m.result(Job{Test: Lookup("read"), Size: 1e6, Options: Options{Blocks: 100}}, "tcp"); *r.Throughput != (Throughput{4, 4, 2.5}) {
		t.Errorf("got %+v", r.Throughput)
	}
}

func TestServerRefusesWhatIsOutOfBounds(t *testing.T) {
	ep, err := weft.Open("tcp://127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	served := make(chan error)
	go func() { served <- Service.Serve(ctx, ep, func(error) {}) }()
	defer func() {
		cancel()
		if err := errors.Join(<-served, ep.Close()); err != nil {
			t.Error(err)
		}
	}()
	dialed, err := Service.Dial(ctx, weft.Address{}, ep.Addr())
	if err != nil {
		t.Fatal(err)
	}
	defer dialed.Close()
	conn := dialed.Conn

	for want, other := range map[string]control.Service{"version": {Name: "bench"}, "not check": {Name: "check"}} {
		if err := other.Open(ctx, conn); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v", other, err)
		}
	}
	for want, messages := range map[string][]control.Message{
		"unknown test": {request{Test: "nap"}},
		"size 1073":    {request{Test: "bw", Size: MaxSize + 1}},
		"size -1":      {request{Test: "write", Size: -1}},
		"count":        {request{Test: "bw"}, order{-1}},
		"peers":        {request{Test: "bw", Options: Options{Peers: -1}}},
		"--bidir":      {request{Test: "read", Options: Options{Bidir: true}}},
		"--mapped":     {request{Test: "bw", Options: Options{Mapped: true}}},
		"--blocks":     {request{Test: "atomic", Size: 8, Options: Options{Blocks: 8}}},
		"blocks: -1":   {request{Test: "read", Options: Options{Blocks: -1}}},
	} {
		l := link{ctx: ctx, conn: conn, err: Service.Open(ctx, conn)}
		for _, m := range messages {
			if l.tell(m); l.err != nil {
				t.Fatal(l.err)
			}
			l.hearReply()
			l.hearReply()
		}
		err := l.err
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v", messages, err)
		}
	}
	if _, err := Run(ctx, conn, Job{Test: Lookup("rate"), Size: 8, Count: 65}); err != nil {
		t.Errorf("after the refusals: %v", err)
	}
}

func TestVerifyFindsAStaleMessage(t *testing.T) {
	l := link{Options: Options{Verify: true}, model: fillPayload(make([]byte, 300+period))}
	msg := l.model[7:307]
	if l.check(msg, 7); l.err != nil {
		t.Fatal(l.err)
	}
	if l.check(msg, 8); l.err == nil || !strings.Contains(l.err.Error(), "offset 0") {
		t.Errorf("got %v", l.err)
	}
}
