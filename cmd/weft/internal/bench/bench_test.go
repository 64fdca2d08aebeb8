package bench

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
)

func TestCheckPayloadNamesTheOffset(t *testing.T) {
	b := newPayload(5000)
	if err := checkPayload(b); err != nil {
		t.Fatal(err)
	}
	b[4321] = 0
	if err := checkPayload(b); err == nil || !strings.Contains(err.Error(), "offset 4321") {
		t.Errorf("checkPayload = %v", err)
	}
}

func TestLapsAddUpToThePass(t *testing.T) {
	l := newLaps(100)
	l.start()
	for i := range 100 {
		l.mark(i)
	}
	left := l.stop()
	for _, lap := range l.samples {
		left -= lap
	}
	if left < 0 || left > 1 {
		t.Errorf("%v is in no lap", left)
	}
	if n := len(newLaps(MaxCount).samples); n > maxLaps || n < maxLaps/2 {
		t.Errorf("the longest pass keeps %d laps", n)
	}
}

func TestLatencyIsHalfARoundTrip(t *testing.T) {
	m := measurement{count: 100, allocs: 100, laps: newLaps(100)}
	for i := range 100 {
		m.laps.samples[i] = time.Duration(100-i) * 2 * time.Microsecond
		m.elapsed += m.laps.samples[i]
	}
	if r := m.result(Lookup("lat"), "tcp", 8); *r.Latency != (Latency{50.5, 50, 99}) || r.AllocsPerMsg != 0.5 {
		t.Errorf("got %+v, %+v", r, r.Latency)
	}
}

func TestServerRefusesWhatIsOutOfBounds(t *testing.T) {
	ep, err := weft.Open("tcp://127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	served := make(chan error)
	go func() { served <- Serve(ctx, ep, func(error) {}) }()
	defer func() {
		cancel()
		if err := errors.Join(<-served, ep.Close()); err != nil {
			t.Error(err)
		}
	}()
	client, err := NewClient(weft.Address{}, ep.Addr())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = client.Close() }()

	c := control{ctx, client.ep, client.peer}
	for _, step := range []struct {
		message
		refusal string
	}{
		{request{version + 1, "lat", 8}, "version"},
		{request{version, "nap", 8}, "unknown test"},
		{request{version, "bw", MaxSize + 1}, "size"},
		{request{version, "bw", -1}, "size"},
		{request{version, "bw", 8}, ""},
		{order{-1}, "count"},
	} {
		if err := c.send(step.message); err != nil {
			t.Fatal(err)
		}
		_, err := c.recvReply()
		if (err == nil) != (step.refusal == "") || err != nil && !strings.Contains(err.Error(), step.refusal) {
			t.Fatalf("%+v: got %v", step, err)
		}
	}
	if _, err := client.Run(ctx, Lookup("rate"), 8, 65); err != nil {
		t.Errorf("after the refusals: %v", err)
	}
}
