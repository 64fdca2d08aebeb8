//go:build unix

package suite

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/sys"
)

// An atomicCall is one operation on a word, timed by a clock that all processes share.
type atomicCall struct {
	Op                    weft.AtomicOp
	Operand, Compare, Old uint64
	Start, End            int64
}

var wordModel = porcupine.Model{
	Init: func() any { return uint64(0) },
	Step: func(state, input, _ any) (bool, any) {
		x, call := state.(uint64), input.(atomicCall)
		return call.Old == x, wordOps[call.Op](x, call.Operand, call.Compare)
	},
}

var wordOps = numberModel[uint64]()

func monotonic(t *testing.T) int64 {
	var now unix.Timespec
	check(t, unix.ClockGettime(unix.CLOCK_MONOTONIC, &now))
	return now.Nano()
}

func TestAtomicsOfFourProcessesAreLinearizable(t *testing.T) {
	faultEachKind(t, func(t *testing.T, k kind) {
		children := make([]*child, 4)
		for i := range children {
			children[i] = spawn(t, func(parent *childPipe) {
				n := parent.link(k, setup{})
				childTell(parent, recordAtomics(t, false, remoteAtomic(t, n, childHear[weft.RemoteRegion](parent))))
			})
		}
		// Each child has a target endpoint of its own, so that no lock serializes them.
		word := weft.Bytes(make([]uint64, 1))
		var regions []weft.RemoteRegion
		for _, c := range children {
			regions = append(regions, c.link(k, setup{}).expose(t, word))
		}
		for i, c := range children {
			childTell(c.childPipe, regions[i])
		}
		wantLinearizable(t, children, nil)
	})
}

// wantLinearizable checks the calls that the children report, together with this process's own.
func wantLinearizable(t *testing.T, children []*child, own []atomicCall) {
	clients := [][]atomicCall{own}
	for _, c := range children {
		clients = append(clients, childHear[[]atomicCall](c.childPipe))
	}
	var history []porcupine.Operation
	for i, calls := range clients {
		for _, call := range calls {
			history = append(history, porcupine.Operation{ClientId: i, Input: call, Call: call.Start, Return: call.End})
		}
	}
	wantEqual(t, "the check", porcupine.CheckOperationsTimeout(wordModel, history, patience), porcupine.Ok)
}

// mappedMix starts two children that map a region of an auto endpoint, and two that reach it by tcp.
// All are connected before any begins.
func mappedMix(t *testing.T, k kind, body func(parent *childPipe, n *node, r weft.RemoteRegion)) ([]*child, *weft.Region) {
	children := make([]*child, 4)
	for i := range children {
		children[i] = spawn(t, func(parent *childPipe) {
			path, s := childHear[string](parent), setup{}
			if path == "tcp" {
				s.info.Src = parse(t, fabrics[0].address)
			}
			n := faultDial(t, k, s, childHear[weft.Address](parent))
			r := mappedTouch(t, n, childHear[weft.RemoteRegion](parent))
			wantEqual(t, "path", must(n.Path(n.peer))(t).Provider, path)
			parent.proceed()
			parent.await()
			body(parent, n, r)
		})
	}
	n := k.open(t, faultBrief)
	r := mappedRegion(t, n, 8, readWrite)
	for i, c := range children {
		childTell(c.childPipe, []string{"tcp", "shm"}[i/2])
		childTell(c.childPipe, n.Addr())
		childTell(c.childPipe, r.Remote())
		c.await()
	}
	for _, c := range children {
		c.proceed()
	}
	return children, r
}

func TestAtomicsOfMappedPeersOtherPeersAndTheOwnerAreLinearizable(t *testing.T) {
	eachAuto(t, func(t *testing.T, k kind) {
		children, r := mappedMix(t, k, func(parent *childPipe, n *node, r weft.RemoteRegion) {
			childTell(parent, recordAtomics(t, true, remoteAtomic(t, n, r)))
		})
		word := sys.View[atomic.Uint64](r.Bytes())
		wantLinearizable(t, children, recordAtomics(t, true, func(call *atomicCall) {
			switch call.Op {
			case weft.AtomicSum:
				call.Old = word.Add(call.Operand) - call.Operand
			case weft.AtomicWrite:
				call.Old = word.Swap(call.Operand)
			default:
				call.Op, call.Old = weft.AtomicRead, word.Load()
			}
		}))
	})
}

// Short elements are changed by swapping the word around them, which must undo nobody's change to another part of it.
func TestMappedAtomicsOnPartsOfOneWordLoseNothing(t *testing.T) {
	eachAuto(t, func(t *testing.T, k kind) {
		children, r := mappedMix(t, k, func(parent *childPipe, n *node, r weft.RemoteRegion) {
			var sum uint16
			ctx, one := bounded(t), []uint16{1}
			for start := time.Now(); time.Since(start) < 100*time.Millisecond; sum++ {
				check(t, n.Atomic(ctx, n.peer, r, 0, weft.NewUpdate(weft.AtomicSum, one, nil, nil)))
				check(t, n.Atomic(ctx, n.peer, r, 2, weft.NewUpdate(weft.AtomicSum, []uint8{1, 1}, nil, nil)))
			}
			childTell(parent, sum)
		})
		var sum uint16
		for _, c := range children {
			sum += childHear[uint16](c.childPipe)
		}
		wantBytes(t, r.Bytes()[:4], append(weft.Bytes([]uint16{sum}), byte(sum), byte(sum)))
	})
}

func remoteAtomic(t *testing.T, n *node, word weft.RemoteRegion) func(*atomicCall) {
	ctx, old := bounded(t), []uint64{0}
	return func(call *atomicCall) {
		operand, compare := []uint64{call.Operand}, []uint64{call.Compare}
		if call.Op != weft.AtomicCSwap {
			compare = nil
		}
		if call.Op == weft.AtomicRead {
			operand = nil
		}
		check(t, n.Atomic(ctx, n.peer, word, 0, weft.NewUpdate(call.Op, operand, compare, old)))
		call.Old = old[0]
	}
}

// recordAtomics makes random calls. If paced they come in bursts, so that a quick caller does not end before a slow one has begun.
func recordAtomics(t *testing.T, paced bool, apply func(*atomicCall)) []atomicCall {
	calls, old := make([]atomicCall, faultScale(2000, 500)), uint64(0)
	ops := []weft.AtomicOp{weft.AtomicSum, weft.AtomicCSwap, weft.AtomicRead, weft.AtomicWrite}
	for i := range calls {
		if paced && i%50 == 0 {
			time.Sleep(time.Millisecond)
		}
		call := &calls[i]
		call.Op, call.Operand, call.Compare, call.Start = ops[rand.IntN(len(ops))], rand.Uint64(), old, monotonic(t)
		apply(call)
		call.End, old = monotonic(t), call.Old
	}
	return calls
}
