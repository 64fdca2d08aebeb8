package session

import (
	"context"
	"errors"
	"fmt"
	"testing"
)

var errFirst, errSecond = errors.New("restarted"), errors.New("replaced")

func TestConnectionThatLingersBesideItsSuccessorHasEnded(t *testing.T) {
	for _, askedBefore := range []bool{true, false} {
		old := new(Visit).Join()
		if askedBefore {
			old.Connected("", nil)
		}
		next := old.Next(errFirst)
		connected, whole := old.Connected("", nil), old.Whole("", nil)
		if !errors.Is(context.Cause(connected), errFirst) || whole.Err() != nil {
			t.Errorf("while it lingers, the contexts have %v and %v", context.Cause(connected), whole.Err())
		}
		if old.Leave(errSecond); !errors.Is(context.Cause(whole), errSecond) || next.Connected("", nil).Err() != nil {
			t.Errorf("afterwards, the peer's has %v, and the successor's %v", context.Cause(whole), next.Connected("", nil).Err())
		}
	}
}

func TestVisitOutlastsItsConnectionByItsMessages(t *testing.T) {
	v := new(Visit).Join()
	whole := v.Whole("shm://a", func(name string, why error) error { return fmt.Errorf("%s: %w", name, why) })
	v.Hold()
	if v.Leave(errSecond); whole.Err() != nil || v.Connected("", nil).Err() == nil {
		t.Errorf("with a message left, the contexts have %v and %v", whole.Err(), v.Connected("", nil).Err())
	}
	if v.Release(); fmt.Sprint(context.Cause(whole)) != "shm://a: replaced" {
		t.Errorf("without it, the cause is %v", context.Cause(whole))
	}
}
