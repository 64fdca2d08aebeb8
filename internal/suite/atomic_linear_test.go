//go:build unix

package suite

import (
	"math/rand/v2"
	"testing"

	"github.com/anishathalye/porcupine"
	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft"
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
				childTell(parent, callAtomics(t, n, childHear[weft.RemoteRegion](parent)))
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
		var history []porcupine.Operation
		for i, c := range children {
			for _, call := range childHear[[]atomicCall](c.childPipe) {
				history = append(history, porcupine.Operation{ClientId: i, Input: call, Call: call.Start, Return: call.End})
			}
		}
		wantEqual(t, "the check", porcupine.CheckOperationsTimeout(wordModel, history, patience), porcupine.Ok)
	})
}

func callAtomics(t *testing.T, n *node, word weft.RemoteRegion) []atomicCall {
	calls, ctx, old := make([]atomicCall, faultScale(2000, 500)), bounded(t), []uint64{0}
	ops := []weft.AtomicOp{weft.AtomicSum, weft.AtomicCSwap, weft.AtomicRead, weft.AtomicWrite}
	for i := range calls {
		call := &calls[i]
		call.Op, call.Operand, call.Compare = ops[rand.IntN(len(ops))], rand.Uint64(), old[0]
		operand, compare := []uint64{call.Operand}, []uint64{call.Compare}
		if call.Op != weft.AtomicCSwap {
			compare = nil
		}
		if call.Op == weft.AtomicRead {
			operand = nil
		}
		call.Start = monotonic(t)
		check(t, n.Atomic(ctx, n.peer, word, 0, weft.NewUpdate(call.Op, operand, compare, old)))
		call.End, call.Old = monotonic(t), old[0]
	}
	return calls
}
