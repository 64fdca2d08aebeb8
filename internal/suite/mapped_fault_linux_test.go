package suite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/testenv"
)

// mappedLong takes the processor many turns.
const mappedLong = 12 << 20

// mappedInkless returns bytes that are neither zero nor ink.
func mappedInkless(size int) []byte { return bytes.Repeat([]byte{1, 2, 3, 4, 5}, size/5+1)[:size] }

// mappedOwner starts a child that has an allocated region and a registered one, of mappedInkless bytes. The node
// has made its first access to each. The child goes on with then, unless that is nil.
func mappedOwner(t *testing.T, k kind, s setup, size int, then func(*childPipe, *node, *weft.Region)) (c *child, n *node, allocated, ordinary weft.RemoteRegion) {
	c = spawn(t, func(parent *childPipe) {
		n, mem := parent.link(k, setup{}), mappedInkless(size)
		r := mappedRegion(t, n, size, readWrite)
		copy(r.Bytes(), mem)
		childTell(parent, [2]weft.RemoteRegion{r.Remote(), n.register(t, mem, readWrite, &weft.RegionOptions{Virtual: true}).Remote()})
		if then != nil {
			then(parent, n, r)
		}
	})
	s.config.Linger, s.config.PeerTimeout = faultLinger, cmp.Or(s.config.PeerTimeout, -1)
	n = c.link(k, s)
	regions := childHear[[2]weft.RemoteRegion](c.childPipe)
	return c, n, mappedTouch(t, n, regions[0]), mappedTouch(t, n, regions[1])
}

func mappedNeedProcessReads(t *testing.T, c *child, virtual weft.RemoteRegion) {
	_, err := sys.ReadProcess(c.cmd.Process.Pid, make([]byte, 1), virtual.Addr, virtual.Addr)
	testenv.Need(t, err == 0, "needs process_vm_readv")
}

// mappedAtomics applies each operation of m to a vector that starts one element into r, and so has neighbours in its words.
func mappedAtomics[T weft.Number](t *testing.T, n *node, r weft.RemoteRegion, m atomicModel[T]) {
	ctx, size := bounded(t), weft.DatatypeOf[T]().Size()
	for op, next := range m {
		for _, count := range []int{1, 3} {
			before, operand, compare := []T{9, 6, 0, 3, 9}, []T{5, 1, 3}[:count], []T{6, 2, 1}[:count]
			want, got, old := slices.Clone(before), make([]T, len(before)), make([]T, count)
			for i := range count {
				want[1+i] = next(before[1+i], operand[i], compare[i])
			}
			if op == weft.AtomicRead {
				operand = nil
			}
			if op < weft.AtomicCSwap || op > weft.AtomicMSwap {
				compare = nil
			}
			check(t, n.Write(ctx, n.peer, r, 0, weft.Bytes(before)))
			check(t, n.Atomic(ctx, n.peer, r, size, weft.NewUpdate(op, operand, compare, old)))
			if check(t, n.Read(ctx, n.peer, r, 0, weft.Bytes(got))); !slices.Equal(got, want) || !slices.Equal(old, before[1:][:count]) {
				t.Fatalf("%v on %T: left %v and returned %v, want %v", op, got, got, old, want)
			}
		}
	}
}

func mappedIntegers[T integer](t *testing.T, n *node, r weft.RemoteRegion) {
	m := orderedModel[T]()
	m[weft.AtomicBXor] = func(x, v, _ T) T { return x ^ v }
	m[weft.AtomicMSwap] = func(x, v, c T) T { return v&c | x&^c }
	mappedAtomics(t, n, r, m)
}

func TestMappedAccessesNeedNoOwner(t *testing.T) {
	const size = 2*large + 8
	eachOverSHM(t, func(t *testing.T, k kind) {
		want := faultPattern(1, size)
		c, n, r, _ := mappedOwner(t, k, setup{}, size, func(parent *childPipe, n *node, r *weft.Region) {
			parent.await()
			n.wantMemory(t, r.Bytes(), want)
			parent.proceed()
		})
		c.stop()
		for _, each := range []func(*testing.T, *node, weft.RemoteRegion){
			mappedIntegers[int8], mappedIntegers[uint8], mappedIntegers[int16], mappedIntegers[uint16],
			mappedIntegers[int32], mappedIntegers[uint32], mappedIntegers[int64], mappedIntegers[uint64],
		} {
			each(t, n, r)
		}
		mappedAtomics(t, n, r, orderedModel[float32]())
		mappedAtomics(t, n, r, orderedModel[float64]())
		mappedAtomics(t, n, r, numberModel[complex64]())
		for _, length := range []int{0, 1, 9, 4099, large, size} {
			data, got := faultPattern(uint64(length), length), make([]byte, length)
			check(t, n.Write(bounded(t), n.peer, r, size-length, data))
			check(t, n.PostRead(&weft.Op{Peer: n.peer, Bufs: faultScatter(got)}, r.Slice(size-length, length/3), r.Slice(size-length+length/3, length-length/3)))
			wantAccess(t, n.next(t, 0), weft.RMA|weft.Read, length)
			wantBytes(t, got, data)
		}
		check(t, n.WriteOp(bounded(t), &weft.Op{Peer: n.peer, Bufs: faultScatter(want), Flags: weft.Fence}, r))

		// An update that is split, and one of two segments.
		next, old := faultPattern(2, 10_000), make([]byte, 10_000)
		check(t, n.Atomic(bounded(t), n.peer, r, 0, weft.Update{Op: weft.AtomicWrite, Type: weft.Uint64, Operand: next, Old: old}))
		wantBytes(t, old, want[:len(old)])
		check(t, n.PostAtomic(&weft.Op{Peer: n.peer}, weft.Update{Op: weft.AtomicRead, Type: weft.Uint16, Old: old[:6]}, r.Slice(2, 2), r.Slice(10, 4)))
		wantAccess(t, n.next(t, 0), weft.Atomic|weft.Read, 6)
		wantBytes(t, old[:6], slices.Concat(next[2:4], next[10:14]))
		check(t, n.Write(bounded(t), n.peer, r, 0, want[:len(next)]))
		c.resume()
		c.proceed()
		c.await()
	})
}

func TestMappedReadOfOrdinaryMemoryNeedsNoOwner(t *testing.T) {
	const size = 2*large + 8
	eachOverSHM(t, func(t *testing.T, k kind) {
		c, n, allocated, r := mappedOwner(t, k, setup{}, size, nil)
		mappedNeedProcessReads(t, c, r)
		c.stop()
		want := mappedInkless(size)
		for _, length := range []int{1, 4099, size} {
			got := make([]byte, length)
			check(t, n.Read(bounded(t), n.peer, r, size-length, got))
			wantBytes(t, got, want[size-length:])
		}
		got := make([]byte, size)
		check(t, n.ReadOp(bounded(t), &weft.Op{Peer: n.peer, Bufs: faultScatter(got)}, allocated.Slice(0, 77), r.Slice(77, size-77)))
		wantBytes(t, got, want)

		// A write to it is the owner's to make.
		wantError(t, n.Write(cancelOnWait(t), n.peer, r, 0, got[:8]), context.Canceled)
	})
}

func TestMappedReadFallsBackWhereProcessReadsAreForbidden(t *testing.T) {
	eachOverSHM(t, func(t *testing.T, k kind) {
		want := faultPattern(1, 3*large)
		c := spawn(t, func(parent *childPipe) {
			n, regions := parent.link(k, setup{}), childHear[[]weft.RemoteRegion](parent)
			for _, r := range regions {
				mappedTouch(t, n, r)
			}
			childTell(parent, forbidProcessReads() == nil)
			got := make([]byte, len(want))
			// It is refused only after some of it has been copied.
			check(t, n.ReadOp(bounded(t), &weft.Op{Peer: n.peer, Buf: got}, regions[0].Slice(0, 2*large), regions[1].Slice(2*large, large)))
			wantBytes(t, got, want)
			for _, length := range []int{8, len(want), 8} {
				clear(got)
				check(t, n.Read(bounded(t), n.peer, regions[2], 0, got[:length]))
				wantBytes(t, got[:length], want[:length])
			}
			parent.proceed()
			parent.await()
			check(t, n.Write(cancelOnWait(t), n.peer, regions[0], 0, got[:8])) // the mapping is as good as before
			parent.proceed()
		})
		n := c.link(k, setup{})
		r := mappedRegion(t, n, len(want), readWrite)
		copy(r.Bytes(), want)
		childTell(c.childPipe, []weft.RemoteRegion{r.Remote(), n.expose(t, want), n.expose(t, want)})
		testenv.Need(t, childHear[bool](c.childPipe), "needs seccomp filters")
		c.await()
		k.freeze(t, n)
		c.proceed()
		c.await()
	})
}

func TestMappedAccessFailsOnceTheOwnerHasGone(t *testing.T) {
	for _, way := range []string{"region", "endpoint", "kill"} {
		t.Run(way, func(t *testing.T) {
			eachOverSHM(t, func(t *testing.T, k kind) {
				c, n, r, ordinary := mappedOwner(t, k, setup{}, 8, func(parent *childPipe, n *node, r *weft.Region) {
					if parent.await(); way == "region" {
						check(t, r.Close())
					} else {
						check(t, n.Close())
					}
					parent.proceed()
				})
				if way == "kill" {
					c.kill()
					// A caller that does nothing else has to learn of it too.
					ctx, word := bounded(t), make([]byte, 8)
					for n.Write(ctx, n.peer, r, 0, word) == nil {
						check(t, ctx.Err())
					}
					check(t, ctx.Err())
				} else {
					c.proceed()
					c.await()
				}
				for _, err := range mappedTry(t, n, r, 0) {
					if err == nil || errors.Is(err, context.DeadlineExceeded) || way == "region" && !errors.Is(err, weft.ErrNoKey) {
						t.Errorf("an access ended with %v", err)
					}
				}
				wantEqual(t, "another region can be read", mappedTry(t, n, ordinary, 0)[1] == nil, way == "region")
			})
		})
	}
}

// Each case leaves something in the stream to a stopped owner, and then posts a write that needs no owner.
func TestMappedWriteDoesNotPassTheStream(t *testing.T) {
	first, second := payload(1, 8), payload(2, 8)
	withData := func(n *node) *weft.Op { return &weft.Op{Peer: n.peer, Buf: first, Context: 1, Flags: weft.RemoteData} }
	for name, test := range map[string]struct {
		setup setup
		flags weft.Flags
		ends  int // completions of what goes before
		start func(*testing.T, *node, weft.RemoteRegion) error
	}{
		"remote data": {ends: 1, start: func(_ *testing.T, n *node, r weft.RemoteRegion) error { return n.PostWrite(withData(n), r) }},
		"canceled write": {start: func(t *testing.T, n *node, r weft.RemoteRegion) error {
			wantFailure(t, n.WriteOp(cancelOnWait(t), withData(n), r), weft.ErrCanceled, true)
			return nil
		}},
		"misaligned complex64": {ends: 1, start: func(_ *testing.T, n *node, r weft.RemoteRegion) error {
			return n.PostAtomic(&weft.Op{Peer: n.peer}, weft.NewUpdate(weft.AtomicWrite, []complex64{1}, nil, nil), r.Slice(4, 8))
		}},
		"fence": {flags: weft.Fence, ends: 1, start: func(_ *testing.T, n *node, _ weft.RemoteRegion) error {
			return n.PostSend(&weft.Op{Peer: n.peer, Flags: weft.TransmitComplete})
		}},
		"ordered send": {setup: ordered, start: func(t *testing.T, n *node, _ weft.RemoteRegion) error { return n.Send(bounded(t), n.peer, 0, nil) }},
	} {
		t.Run(name, func(t *testing.T) {
			eachOf(t, "shm", func(t *testing.T, k kind) {
				c, n, r, _ := mappedOwner(t, k, test.setup, 16, nil)
				word, got := r.Slice(0, 8), make([]byte, 8)
				c.stop()
				check(t, test.start(t, n, word))
				check(t, n.PostWrite(&weft.Op{Peer: n.peer, Buf: second, Context: 2, Flags: test.flags}, word))
				n.wantQuiet(t)
				c.resume()
				n.succeed(t, test.ends+1)
				check(t, n.SendOp(bounded(t), &weft.Op{Peer: n.peer, Flags: weft.TransmitComplete}))
				mappedTouch(t, n, r)
				c.stop() // and all is direct again
				check(t, n.Read(cancelOnWait(t), n.peer, word, 0, got))
				wantBytes(t, got, second)
			})
		})
	}
}

// mappedEachLong runs test for each way, with each long access that the processor makes.
func mappedEachLong(t *testing.T, ways []string, test func(t *testing.T, x faultAccess, allocated bool, way string)) {
	eachOf(t, "shm", func(t *testing.T, k kind) {
		for _, way := range ways {
			for _, access := range []string{"write", "read", "ordinary"} {
				t.Run(fmt.Sprint(way, ",", access), func(t *testing.T) { test(t, faultAccess{kind: k, write: access == "write"}, access != "ordinary", way) })
			}
		}
	})
}

func TestMappedInitiatorThatResumesLateTouchesNothingHandedBack(t *testing.T) {
	mappedEachLong(t, []string{"region", "endpoint", "kill"}, func(t *testing.T, x faultAccess, allocated bool, way string) {
		want := mappedInkless(mappedLong)
		c := spawn(t, func(parent *childPipe) {
			n, buf := parent.link(x.kind, setup{}), want
			if !x.write {
				buf = make([]byte, mappedLong)
			}
			check(t, x.post(n, buf, mappedTouch(t, n, childHear[weft.RemoteRegion](parent))))
			childStopSelf(t)
			err := n.next(t, 0).Err
			if err == nil {
				wantBytes(t, buf, want)
			}
			wantNoInk(t, n, buf)
			childTell(parent, faultOutcomeOf(t, err))
		})
		n := c.link(x.kind, faultBrief)
		open := func() *weft.Region { return mappedRegion(t, n, mappedLong, readWrite) }
		if mem := make([]byte, mappedLong); !allocated {
			open = func() *weft.Region { return n.register(t, mem, readWrite, nil) }
		}
		r := open()
		if !x.write {
			copy(r.Bytes(), want)
		}
		n.observe()
		childTell(c.childPipe, r.Remote())
		c.awaitStop()
		whole := bytes.Equal(r.Bytes(), want)
		switch way {
		case "endpoint":
			_ = n.Close() // a stopped peer confirms nothing
		case "kill":
			c.kill()
		}
		check(t, r.Close())
		next := open().Bytes() // the same memory, or likely the same address
		if faultScribble(next); way != "kill" {
			c.resume()
			if got := childHear[faultOutcome](c.childPipe); got.ok() && !whole || !got.effective() || !got.ok() && way == "region" && got.Code != weft.ErrConnAborted {
				t.Errorf("the access ended with %+v, and the region was whole: %t", got, whole)
			}
		}
		wantEqual(t, "the memory was left alone", faultScribbled(next), true)
	})
}

func TestMappedAccessThatIsInterruptedFreesItsBuffer(t *testing.T) {
	const byStop, byKill = "stop", "kill"
	mappedEachLong(t, []string{faultByCancel, faultByClose, byStop, byKill}, func(t *testing.T, x faultAccess, allocated bool, way string) {
		c, n, r, ordinary := mappedOwner(t, x.kind, setup{}, mappedLong, func(parent *childPipe, n *node, r *weft.Region) {
			parent.await()
			wantNoInk(t, n, r.Bytes())
			parent.proceed()
		})
		if !allocated {
			r = ordinary
			mappedNeedProcessReads(t, c, r)
		}
		buf := bytes.Repeat([]byte{7}, mappedLong)
		check(t, x.post(n, buf, r))
		switch way {
		case faultByCancel:
			_ = n.Cancel(0) // it may have ended
		case faultByClose:
			check(t, n.Close())
		case byStop:
			c.stop()
		default:
			c.kill()
		}
		switch err := n.next(t, 0).Err; {
		case err == nil && !x.write:
			wantBytes(t, buf, mappedInkless(mappedLong))
		case err == nil, way == byKill:
		case way == byStop:
			t.Fatal(err)
		default:
			wantError(t, err, weft.ErrCanceled)
		}
		if faultScribble(buf); way != byKill {
			if c.resume(); way != faultByClose {
				check(t, n.Read(bounded(t), n.peer, r, 0, make([]byte, 2*large)))
			}
			c.proceed()
			c.await()
		}
		wantEqual(t, "the buffer was left alone", faultScribbled(buf), true)
		n.wantQuiet(t)
	})
}
