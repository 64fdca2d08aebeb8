// Package expect ends a test when a step fails or hangs.
package expect

import (
	"context"
	"errors"
	"testing"
	"time"
)

// Patience bounds every wait. No test depends on its value unless it hangs.
const Patience = 30 * time.Second

// OK ends the test unless err is nil.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Value is OK for a call that also returns a value: expect.Value(f())(t).
func Value[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		OK(t, err)
		return value
	}
}

// Error ends the test unless err matches want.
func Error(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// Context returns one that ends after Patience.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Eventually waits until done reports true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if time.Since(start) > Patience {
			t.Fatalf("still waiting until %s", what)
		}
	}
}
