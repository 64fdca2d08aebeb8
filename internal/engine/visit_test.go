package engine

import (
	"context"
	"errors"
	"testing"
)

func TestConnectionThatLingersBesideItsSuccessorHasEnded(t *testing.T) {
	for _, askedBefore := range []bool{true, false} {
		e, p := new(Endpoint), new(peer)
		old, next := &conn{peer: p}, &conn{peer: p}
		if old.beginVisit(); askedBefore {
			e.contextOf(&old.visit.connected, nil, "")
		}
		next.beginVisit()
		connected, whole := e.contextOf(&old.visit.connected, old.visit.cause, ""), e.contextOf(&old.visit.whole, old.visit.cause, "")
		if !errors.Is(context.Cause(connected), errRestarted) || whole.Err() != nil {
			t.Errorf("while it lingers, the contexts have %v and %v", context.Cause(connected), whole.Err())
		}
		if old.visit.leave(errReplaced); !errors.Is(context.Cause(whole), errReplaced) {
			t.Errorf("afterwards, the peer's has %v", context.Cause(whole))
		}
	}
}
