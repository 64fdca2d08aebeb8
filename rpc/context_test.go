package rpc

import (
	"context"
	"errors"
	"io"
	"testing"
)

func TestCallContextEndsWithItsFirstCause(t *testing.T) {
	for _, derivedBefore := range []bool{true, false} {
		c := new(callContext)
		if !derivedBefore {
			c.stop(io.EOF)
		}
		derived, cancel := context.WithCancel(c)
		if (c.Err() == nil) != derivedBefore {
			t.Errorf("its error is %v", c.Err())
		}
		c.stop(io.EOF)
		c.stop(nil)
		for _, ctx := range []context.Context{c, derived} {
			if <-ctx.Done(); !errors.Is(ctx.Err(), context.Canceled) || !errors.Is(context.Cause(ctx), io.EOF) {
				t.Errorf("it has ended with %v, because of %v", ctx.Err(), context.Cause(ctx))
			}
		}
		cancel()
	}
}
