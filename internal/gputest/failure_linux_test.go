//go:build !portable

package gputest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cuda"
	"github.com/weft-fabric/weft/internal/memory/model"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

var errDriver = errors.New("the driver's own words")

func TestWhatDeviceMemoryCannotDoIsRefused(t *testing.T) {
	a, b := pair(t, "shm://")
	mem := onGPU(t, 64)
	at := b.expose(t, mem)
	wantError(t, a.PostSend(&weft.Op{Peer: a.peer, Device: mem.device, Buf: []byte{1}}), weft.ErrInvalid)
	wantError(t, a.PostRecv(&weft.Op{Device: mem.device, Bufs: [][]byte{{1}}}), weft.ErrInvalid)
	wantError(t, a.PostWrite(&weft.Op{Peer: a.peer, Device: mem.device, Buf: []byte{1}}, at), weft.ErrInvalid)
	wantError(t, a.PostSend(&weft.Op{Peer: a.peer, Device: mem.device, Flags: weft.Inject}), weft.ErrNoSys)
	wantError(t, a.PostRecv(&weft.Op{Device: mem.device, Flags: weft.MultiRecv}), weft.ErrNoSys)
	wantError(t, a.Write(bounded(t), a.peer, at, 60, make([]byte, 8)), weft.ErrRange)
	update := weft.Update{Op: weft.AtomicSum, Type: weft.Uint64, Operand: make([]byte, 8)}
	wantError(t, a.Atomic(bounded(t), a.peer, at, 0, update), weft.ErrNotSupported)
	wantIntact(t, a, b, onGPU)
}

// eachFault runs test with a device on which a kind of call fails, at once or after some have succeeded.
func eachFault(t *testing.T, test func(t *testing.T, a, b *node, faulty area, size int)) {
	eachPair(t, func(t *testing.T, a, b *node) {
		for _, f := range []struct {
			call        model.Call
			after, size int
		}{
			{model.AllocHost, 0, 100}, {model.Start, 0, 100}, {model.Finish, 0, 100}, {model.Finish, 0, 20_000},
			{model.Start, 0, long}, {model.Start, 2, long}, {model.Finish, 0, long}, {model.Finish, 2, long},
		} {
			t.Run(fmt.Sprint(f), func(t *testing.T) {
				d := new(model.Device)
				d.Fail(f.call, f.after, errDriver)
				test(t, a, b, onModel(d)(t, f.size), f.size)
				d.Fail(f.call, 0, nil)
				wantIntact(t, a, b, onModel(d))
			})
		}
	})
}

func TestDriversErrorFailsOneSend(t *testing.T) {
	eachFault(t, func(t *testing.T, a, b *node, faulty area, size int) {
		check(t, b.PostRecv(&weft.Op{Buf: make([]byte, size), Context: 1}))
		err := a.SendOp(bounded(t), faulty.op(a.peer, 0, size))
		wantError(t, err, errDriver)
		if failure, _ := errors.AsType[*weft.Error](err); !failure.Committed {
			check(t, b.Cancel(1))
		}
		if c := b.next(); c.Err == nil {
			t.Errorf("the message is received as %+v", c)
		}
	})
}

func TestDriversErrorFailsOneReceive(t *testing.T) {
	eachFault(t, func(t *testing.T, a, b *node, faulty area, size int) {
		check(t, a.PostSend(onHost(t, size).op(a.peer, 0, size)))
		_, err := b.RecvOp(bounded(t), faulty.op(b.peer, 0, size))
		wantError(t, err, errDriver)
		check(t, a.next().Err)
	})
}

func TestDriversErrorFailsOneAccess(t *testing.T) {
	for name, access := range map[string]func(*weft.Endpoint, context.Context, *weft.Op, ...weft.RemoteRegion) error{
		"write": (*weft.Endpoint).WriteOp, "read": (*weft.Endpoint).ReadOp,
	} {
		t.Run(name+" at the initiator", func(t *testing.T) {
			eachFault(t, func(t *testing.T, a, b *node, faulty area, size int) {
				wantError(t, access(a.Endpoint, bounded(t), faulty.op(a.peer, 0, size), b.expose(t, onHost(t, size))), errDriver)
			})
		})
		t.Run(name+" at the target", func(t *testing.T) {
			eachFault(t, func(t *testing.T, a, b *node, faulty area, size int) {
				err := access(a.Endpoint, bounded(t), onHost(t, size).op(a.peer, 0, size), b.expose(t, faulty))
				if !errors.Is(err, weft.ErrIO) && !errors.Is(err, weft.ErrConnAborted) {
					t.Errorf("got %v", err)
				}
			})
		})
	}
}

func TestWhatCannotBeExportedIsStaged(t *testing.T) {
	a, b := pair(t, "shm://")
	d := new(model.Device)
	d.Fail(model.Export, 0, errDriver)
	wantIntact(t, a, b, onModel(d))
	if p := a.path(); p.Device != "staged" || p.Staged != errDriver.Error() {
		t.Errorf("the path is %+v", p)
	}
}

// The model makes a copy only when it is waited for, so one that an ending has left behind would show later.
func TestNothingIsWrittenAfterTheEnd(t *testing.T) {
	const size = 24 << 20
	data := noise(size, 0)
	eachPair(t, func(t *testing.T, a, b *node) {
		d := new(model.Device)
		awaitCopy := func(before int) {
			expect.Eventually(t, "a copy has begun", func() bool { return d.Count(model.Start) > before })
		}
		for _, source := range []kind{onHost, onModel(d)} {
			src := source(t, size)
			src.put(data)
			for name, interrupt := range map[string]func(dst area){
				"receive": func(dst area) {
					op := src.op(a.peer, 0, size)
					op.Flags = weft.Tagged
					check(t, a.PostSend(op))
					pending, before := must(b.Probe(bounded(t), b.peer, 0, 0))(t), d.Count(model.Start)
					ctx, cancel := context.WithCancel(bounded(t))
					ended := make(chan struct{})
					go func() {
						defer close(ended)
						_, _ = pending.RecvDevice(ctx, dst.device) // the cancel may be too late
					}()
					awaitCopy(before)
					cancel()
					<-ended
				},
				"region": func(dst area) {
					r, before := b.register(dst), d.Count(model.Start)
					check(t, a.PostWrite(src.op(a.peer, 0, size), r.Remote()))
					awaitCopy(before)
					check(t, r.Close())
				},
			} {
				dst := onModel(d)(t, size)
				interrupt(dst)
				clear(dst.get())
				a.next()
				wantIntact(t, a, b, onModel(d))
				if bytes.Count(dst.get(), []byte{0}) != size {
					t.Errorf("the %s was written after its end", name)
				}
			}
		}
	})
}

func TestCanceledSendIsNotCopied(t *testing.T) {
	a, b := pair(t, "shm://")
	src, dst := onGPU(t, long), onGPU(t, long)
	check(t, a.PostSend(src.op(a.peer, 0, long)))
	expect.Eventually(t, "it is on offer", func() bool { return b.Stats().Unexpected == 1 })
	check(t, a.Cancel(0))
	wantError(t, a.next().Err, weft.ErrCanceled)
	src.put(noise(long, 1))
	check(t, b.PostRecv(dst.op(b.peer, 0, long)))
	if expect.Eventually(t, "it is withdrawn", func() bool { return b.Stats().Unexpected == 0 }); b.Cancel(0) != nil {
		wantError(t, b.next().Err, weft.ErrConnAborted)
	} else {
		wantError(t, b.next().Err, weft.ErrCanceled)
	}
	wantIntact(t, a, b, onGPU)
}

func TestErrorsMatchTheirCodes(t *testing.T) {
	mem := onGPU(t, 8)
	_, finding := weft.DeviceBufferAt(mem.device.Addr(), -1)
	_, allocating := cuda.Alloc(0, -1)
	for _, err := range []error{finding, allocating, cuda.CopyToHost(nil, mem.device), cuda.Free(mem.device.Slice(1, 8))} {
		wantError(t, err, weft.ErrInvalid)
	}
}

func TestDriversErrorInALaterSegmentFailsOneRead(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b *node) {
		for _, size := range []int{20_000, 1_500_000} {
			d := new(model.Device)
			d.Fail(model.Finish, 0, errDriver)
			err := a.ReadOp(bounded(t), onHost(t, 2*size).op(a.peer, 0, 2*size), b.expose(t, onHost(t, size)), b.expose(t, onModel(d)(t, size)))
			if !errors.Is(err, weft.ErrIO) && !errors.Is(err, weft.ErrConnAborted) {
				t.Errorf("got %v", err)
			}
			wantIntact(t, a, b, onGPU)
		}
	})
}
