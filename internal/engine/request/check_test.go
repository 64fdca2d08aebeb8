package request

import (
	"errors"
	"testing"

	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/wire"
)

// opened returns the sides of an endpoint with tagged messages and writes, and room for two of each.
func opened() (tx, rx *Side) {
	t, r := NewSides(Rules{Caps: Tagged | Send | Recv | RMA | Write, InjectSize: 4}, Limits{2, 2}, Limits{2, 2})
	t.Open(new(complete.Sink), false)
	r.Open(new(complete.Sink), true)
	return &t, &r
}

func TestRequestsAreAdmittedByCapabilityAndShape(t *testing.T) {
	tx, rx := opened()
	for name, test := range map[string]struct {
		side     *Side
		request  Request
		defaults Flags
		want     Flags
		err      error
	}{
		"a send":                         {tx, Request{Flags: Tagged}, 0, Tagged | Send | Report, nil},
		"a selective receive":            {rx, Request{Flags: Tagged}, 0, Tagged | Recv, nil},
		"defaults, without other flags":  {tx, Request{Flags: Tagged | More}, Inject, Tagged | More | Inject | Send | Report, nil},
		"none, beside other flags":       {tx, Request{Flags: Tagged | Silent}, Inject, Tagged | Silent | Send, nil},
		"a kind that the endpoint lacks": {tx, Request{}, 0, 0, errno.NoSys},
		"a receive's flag on a send":     {tx, Request{Flags: Tagged | Peek}, 0, 0, errno.Invalid},
		"the spare bit":                  {rx, Request{Flags: Tagged | Spare}, 0, 0, errno.Invalid},
		"too many buffers":               {tx, Request{Flags: Tagged, Bufs: make([][]byte, 3)}, 0, 0, errno.Invalid},
	} {
		if got, err := test.side.Admit(&test.request, test.defaults); got != test.want || !errors.Is(err, test.err) {
			t.Errorf("%s: flags %#x and %v, want %#x and %v", name, got, err, test.want, test.err)
		}
	}
}

func TestAShutSideStaysShut(t *testing.T) {
	tx, _ := opened()
	r, write := &Request{Flags: Tagged}, &Access{Access: wire.Access{Verb: wire.Write}}
	tx.RememberSend(r, 0, expect.Value(tx.Admit(r, 0))(t))
	tx.Shut(errno.Shutdown)
	tx.Open(tx.Sink, false)
	_, sending := tx.Admit(r, 0)
	if _, writing := tx.AdmitAccess(new(Request), write); !errors.Is(sending, errno.Shutdown) || !errors.Is(writing, errno.Shutdown) || tx.IsUsual(r, 0) {
		t.Errorf("a send gets %v and a write %v; the send is usual: %t", sending, writing, tx.IsUsual(r, 0))
	}
}

func TestOnlyALikeRequestWithRoomIsUsual(t *testing.T) {
	tx, _ := opened()
	r := Request{Flags: Tagged, Tag: 1}
	if tx.IsUsual(new(Request), 0) {
		t.Error("a blank request is like none")
	}
	tx.RememberSend(&r, 0, expect.Value(tx.Admit(&r, 0))(t))
	if !tx.IsUsual(&Request{Flags: Tagged, Tag: 2, Buf: []byte("other")}, 0) {
		t.Error("another tag or payload makes a request unusual")
	}
	for _, other := range []Request{{Flags: Tagged | Fence}, {Flags: Tagged, Bufs: make([][]byte, 1)}, {Flags: Tagged, Counter: new(complete.Counter)}} {
		if tx.IsUsual(&other, 0) {
			t.Errorf("%+v is usual", other)
		}
	}
	tx.Take()
	if tx.Take(); tx.IsUsual(&r, 0) || !tx.IsFull() {
		t.Error("a full queue takes the usual request")
	}
}

func TestInjectIsRefusedOnlyIfAskedFor(t *testing.T) {
	tx, _ := opened()
	long := make([]byte, 5)
	if flags, err := tx.CheckInject(&Request{Buf: long}, Inject|Send); flags != Send || err != nil {
		t.Errorf("by default: flags %#x and %v", flags, err)
	}
	if _, err := tx.CheckInject(&Request{Buf: long, Flags: Inject}, Inject|Send); !errors.Is(err, errno.MessageSize) {
		t.Errorf("asked for: %v", err)
	}
}
