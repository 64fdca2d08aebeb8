package suite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv"
)

const (
	small = 100     // travels with its header
	large = 1 << 20 // waits for its receive, on every provider

	// markerTag is that of flush's message, which no test's receive may match.
	markerTag = 1 << 63
)

// eachRDM runs test on every fabric, with RDM endpoints.
func eachRDM(t *testing.T, test func(*testing.T, kind)) {
	t.Helper()
	eachFabric(t, func(t *testing.T, f fabric) { test(t, kind{f, weft.RDM}) })
}

// eachOf is eachRDM for the fabrics of one provider, if this system has it.
func eachOf(t *testing.T, provider string, test func(*testing.T, kind)) {
	t.Helper()
	for _, f := range fabrics {
		if parse(t, f.address).Provider() == provider {
			f.run(t, func(t *testing.T, f fabric) { test(t, kind{f, weft.RDM}) })
		}
	}
}

// eachMSG runs test on every fabric, with MSG endpoints.
func eachMSG(t *testing.T, test func(*testing.T, kind)) {
	t.Helper()
	eachFabric(t, func(t *testing.T, f fabric) { test(t, kind{f, weft.MSG}) })
}

// eachProtocol runs test on a fresh pair of every kind, with a small and a large size.
func eachProtocol(t *testing.T, test func(t *testing.T, a, b *node, size int)) {
	t.Helper()
	eachKind(t, func(t *testing.T, k kind) {
		for _, size := range []int{small, large} {
			t.Run(strconv.Itoa(size), func(t *testing.T) {
				a, b := k.connected(t)
				test(t, a, b, size)
			})
		}
	})
}

// connected returns a pair with the defaults, whose connection has been made.
func (k kind) connected(t testing.TB) (a, b *node) {
	t.Helper()
	return k.connectedTo(t, setup{})
}

// connectedTo is connected with a setup for b.
func (k kind) connectedTo(t testing.TB, s setup) (a, b *node) {
	t.Helper()
	a, b = k.pair(t, setup{}, s)
	flush(t, a, b)
	return a, b
}

// vacant returns an address of f that nobody has, and that only this test will take.
func (f fabric) vacant(t testing.TB) weft.Address {
	t.Helper()
	return parse(t, testenv.Vacant(t, f.address))
}

// fixed returns a setup whose address a successor can take.
func (f fabric) fixed(t testing.TB) setup {
	t.Helper()
	return setup{info: weft.Info{Src: f.vacant(t)}}
}

// meet returns n's handle on other.
func (n *node) meet(t testing.TB, other *node) weft.Peer {
	t.Helper()
	return must(n.AddressVector().Insert(other.Addr()))(t)
}

// send posts op, to the other node of the pair unless it names a peer.
func (n *node) send(t testing.TB, op weft.Op) {
	t.Helper()
	op.Peer = cmp.Or(op.Peer, n.peer)
	check(t, n.PostSend(&op))
}

// recv posts op.
func (n *node) recv(t testing.TB, op weft.Op) {
	t.Helper()
	check(t, n.PostRecv(&op))
}

// next waits for the next completion, which must have the given context.
func (n *node) next(t testing.TB, context uint64) weft.Completion {
	t.Helper()
	c := n.reap(t, 1)[0]
	if c.Context != context {
		t.Fatalf("got a completion of context %d (%v, %v), want %d", c.Context, c.Flags, c.Err, context)
	}
	return c
}

// succeed waits for the next count completions, which must all be successes,
// and returns them by rising context.
func (n *node) succeed(t testing.TB, count int) []weft.Completion {
	t.Helper()
	got := n.reap(t, count)
	for _, c := range got {
		check(t, c.Err)
	}
	slices.SortStableFunc(got, func(a, b weft.Completion) int { return cmp.Compare(a.Context, b.Context) })
	return got
}

// wantQuiet fails if n has a completion.
func (n *node) wantQuiet(t testing.TB) {
	t.Helper()
	var got [1]weft.Completion
	if n.cq.Poll(got[:]) > 0 {
		t.Fatalf("got a completion of context %d (%v, %v), want none", got[0].Context, got[0].Flags, got[0].Err)
	}
}

// expect receives a message of the given tag from anyone, which must be want.
func (n *node) expect(t testing.TB, tag uint64, want []byte) weft.Message {
	t.Helper()
	msg := must(n.Recv(bounded(t), weft.AnyPeer, tag, make([]byte, len(want))))(t)
	wantBytes(t, msg.Buf, want)
	return msg
}

// wantNoMessage fails if a message of the given tag is waiting at n.
func (n *node) wantNoMessage(t testing.TB, tag uint64) {
	t.Helper()
	_, err := n.RecvOp(bounded(t), &weft.Op{Tag: tag, Flags: weft.Tagged | weft.Peek})
	wantError(t, err, weft.ErrNoMessage)
}

// flush returns once all that was sent from one node of a pair has matched a
// receive at the other, or waits there for one. It makes no completion.
func flush(t testing.TB, from, to *node) {
	t.Helper()
	check(t, from.Send(bounded(t), from.peer, markerTag, nil))
	to.expect(t, markerTag, nil)
}

// inBackground starts f, and returns a function that waits for its result.
func inBackground(f func() error) (wait func() error) {
	result := make(chan error, 1)
	go func() { result <- f() }()
	return func() error { return <-result }
}

// inParallel runs f with each number below count, all at once.
func inParallel(t testing.TB, count int, f func(i int) error) {
	t.Helper()
	var wg sync.WaitGroup
	errs := make([]error, count)
	for i := range count {
		wg.Go(func() { errs[i] = f(i) })
	}
	wg.Wait()
	check(t, errors.Join(errs...))
}

// cancelOnWait returns a context that is live until a call blocks on it.
func cancelOnWait(t testing.TB) context.Context {
	ctx, cancel := context.WithCancel(bounded(t))
	return waitHook{ctx, cancel}
}

// onWait returns a context that runs f, once, when a call blocks on it.
func onWait(t testing.TB, f func()) context.Context {
	return waitHook{bounded(t), sync.OnceFunc(f)}
}

type waitHook struct {
	context.Context
	hook func()
}

func (w waitHook) Done() <-chan struct{} {
	w.hook()
	return w.Context.Done()
}

func errorOf[T any](_ T, err error) error { return err }

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func wantBytes(t testing.TB, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Fatalf("got %d bytes that are not the %d wanted: %.16x, want %.16x", len(got), len(want), got, want)
	}
}

// wantFailure checks the class of err, and whether its operation had an effect.
func wantFailure(t testing.TB, err error, code weft.Errno, committed bool) {
	t.Helper()
	if e, ok := errors.AsType[*weft.Error](err); !ok || e.Code != code || e.Committed != committed {
		t.Fatalf("got error %v (%#v), want %v with Committed %t", err, err, code, committed)
	}
}
