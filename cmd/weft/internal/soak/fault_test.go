package soak

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

// patience only keeps a hang from lasting.
const patience = 2 * time.Minute

// A sabotage is done to the calls of one verb that member B makes.
type sabotage struct {
	verb   weft.Flags
	do     func(*member, *call)
	kind   Kind
	reason string
}

// divert gives a message a tag that no receive matches, and lets it succeed.
func divert(c *call) { c.Tag, c.Buf = c.Tag|receipt|maxBurst, nil }

func flip(_ *member, c *call) {
	if len(c.Buf) > 0 {
		c.Buf[len(c.Buf)-1] ^= 1
	}
}

// held has a message for each seat, which only that seat's link touches.
var held [Members]weft.Op

var sabotages = map[string]sabotage{
	"drop-message": {weft.Send, func(_ *member, c *call) { divert(c) }, Lost, "was reported sent"},
	"repeat-message": {weft.Send, func(m *member, c *call) {
		_ = m.ep.SendOp(context.Background(), &c.Op)
	}, Repeated, "came again"},
	"delay-message": {weft.Send, func(m *member, c *call) {
		switch s := stampOf(c.Tag); s.index {
		case 0:
			held[s.to.seat()] = weft.Op{Buf: bytes.Clone(c.Buf), Peer: c.Peer, Tag: c.Tag, Flags: weft.Tagged}
			divert(c)
		case 2:
			_ = m.ep.SendOp(context.Background(), &held[s.to.seat()])
		}
	}, Reordered, "came after a later one"},
	"flip-message":    {weft.Send, flip, Corrupt, "of round"},
	"shorten-message": {weft.Send, func(_ *member, c *call) { c.Buf = c.Buf[:len(c.Buf)/2] }, Corrupt, "bytes instead of"},
	"flip-write":      {weft.Write, flip, Corrupt, "a read at"},
	"drop-write":      {weft.Write, func(_ *member, c *call) { c.verb = weft.Read }, Corrupt, "a read at"},
	"drop-addition":   {weft.Atomic, func(_ *member, c *call) { clear(c.update.Operand) }, Lost, "atomic additions"},
	"repeat-addition": {weft.Atomic, func(m *member, c *call) { _, _ = c.block(context.Background(), m.ep) }, Repeated, "atomic additions"},
	"repeat-completion": {weft.Send, func(m *member, c *call) {
		_ = m.ep.PostSend(&weft.Op{Peer: c.Peer, Tag: receipt | maxBurst, Flags: weft.Tagged})
	}, Repeated, "no operation under way"},
	"fail":  {weft.Read, func(_ *member, c *call) { c.remote.Key = ^c.remote.Key }, Failed, "key"},
	"crash": {weft.Read, func(*member, *call) { os.Exit(3) }, Failed, "B0"}, // a peer may notice first
	"hang":  {weft.Read, func(*member, *call) { time.Sleep(patience) }, Hung, "round of B0 with A0"},
}

// TestMain acts as a member when given "member", a sabotage and an address.
func TestMain(tests *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "member" {
		os.Exit(tests.Run())
	}
	s, m := sabotages[os.Args[2]], new(member)
	m.tamper = func(c *call) {
		if m.self.seat() == 1 && c.verb == s.verb {
			s.do(m, c)
		}
	}
	addr, err := weft.ParseAddress(os.Args[3])
	if err == nil {
		err = m.serve(context.Background(), addr, os.Stdin, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}

func TestSoakCatchesSabotage(t *testing.T) {
	testenv.ClearEnv(t)
	if !testenv.InNetNS(t) { // a dead member's port must not go to another test
		return
	}
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	addr, err := weft.ParseAddress("auto://127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	for name, s := range sabotages {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			cfg := Config{Addr: addr, Duration: patience, Timeout: patience, Progress: func(*Result) {}}
			if s.kind == Hung {
				cfg.Timeout = 3 * tick
			}
			cfg.Args = []string{"member", name}
			var caught bool
			var last Fault
			cfg.Fault = func(f Fault) {
				if last = f; f.Kind == s.kind && strings.Contains(f.Reason, s.reason) {
					caught = true
					cancel()
				}
			}
			if result, err := Run(ctx, cfg); !caught || result.Passed() || result.Faults[s.kind] == 0 {
				t.Errorf("got %+v, %v; the last fault was %+v", result, err, last)
			}
		})
	}
}
