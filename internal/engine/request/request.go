// Package request has what a program asks of an endpoint, and decides whether that is admitted.
package request

import (
	"github.com/weft-fabric/weft/internal/buffer"
	"github.com/weft-fabric/weft/internal/engine/av"
	"github.com/weft-fabric/weft/internal/engine/complete"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/wire"
)

// A Request describes one operation. It is laid out as the API's Op, which is used where it lies. The
// engine does not change it, and keeps no reference to it or to the slice Bufs.
type Request struct {
	Buf     []byte
	Bufs    [][]byte
	Peer    av.Addr
	Tag     uint64
	Ignore  uint64
	Data    uint64
	Context uint64
	Flags   Flags

	// A request with a trigger is the API's to defer. It ends a batch.
	Trigger   *struct{}
	Threshold uint64

	Device  memory.Buffer
	Counter *complete.Counter // instead of the endpoint's
}

// flags returns those of r, with the defaults if they say only what it is.
func (r *Request) flags(defaults Flags) Flags {
	flags := r.Flags
	if with := flags | defaults; flags&^shapeFlags == 0 {
		return with
	}
	return flags
}

// Size returns the length of its buffers.
func (r *Request) Size() int { return sizeOf(r.Buf, r.Bufs) + memory.LenOf(&r.Device) }

// hasOnlyBuf reports whether Buf is all the memory that r has.
func (r *Request) hasOnlyBuf() bool { return len(r.Bufs)|memory.LenOf(&r.Device) == 0 }

// IsPlain reports whether r can do without an op.
func (r *Request) IsPlain() bool { return r.hasOnlyBuf() && r.Counter == nil }

// fits reports whether r gives its buffers in one way, and at most so many.
func (r *Request) fits(limit int) bool {
	return r.hasOnlyBuf() || r.Buf == nil && len(r.Bufs) <= limit && (r.Bufs == nil || memory.LenOf(&r.Device) == 0)
}

// Fill makes the empty vector v the buffers of r.
func (r *Request) Fill(v *buffer.Vector) {
	if v.Set(r.Buf, r.Bufs); memory.LenOf(&r.Device) > 0 {
		v.AddRun(&memory.Run{Device: r.Device})
	}
}

func sizeOf(buf []byte, bufs [][]byte) int {
	n := len(buf)
	for _, b := range bufs {
		n += len(b)
	}
	return n
}

// An Access is the remote side of a request. The request's buffers hold what a
// write sends, or receive what a read or fetch returns.
type Access struct {
	wire.Access
	Operand, Compare Input // of an atomic; copied when it is accepted
	Defaults         Flags // the endpoint's
}

// An Input is bytes in one buffer or in several.
type Input struct {
	Buf  []byte
	Bufs [][]byte
}

// Size returns their number.
func (in *Input) Size() int { return sizeOf(in.Buf, in.Bufs) }

// AppendTo appends them to b.
func (in *Input) AppendTo(b []byte) []byte {
	b = append(b, in.Buf...)
	for _, piece := range in.Bufs {
		b = append(b, piece...)
	}
	return b
}
