package weft_test

import (
	"errors"
	"testing"

	"github.com/weft-fabric/weft"
)

func TestErrorNeedsNoCause(t *testing.T) {
	err := &weft.Error{Op: "send", Code: weft.ErrNoSys}
	if got, want := err.Error(), "weft: send: "+weft.ErrNoSys.Error(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if !errors.Is(err, errors.ErrUnsupported) || errors.Is(weft.ErrIO, errors.ErrUnsupported) {
		t.Error("ErrUnsupported matches the wrong classes")
	}
}

func TestZeroEventQueueIsRefused(t *testing.T) {
	ep, err := weft.Open("tcp://127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	if err := ep.BindEventQueue(new(weft.EventQueue)); !errors.Is(err, weft.ErrInvalid) {
		t.Errorf("got %v", err)
	}
	if err := ep.Close(); err != nil {
		t.Error(err)
	}
}
