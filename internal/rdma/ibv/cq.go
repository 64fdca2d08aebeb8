//go:build linux && (amd64 || arm64) && !portable

package ibv

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/ccall"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/sys"
)

// ackEvery spaces out the acknowledgements of events, each of which takes a mutex.
const ackEvery = 1024

type cq struct {
	ccall.Frame
	d       *device
	c       handle
	channel *cCompChannel
	locked  uint64
	unacked uintptr
	into    []rdma.Completion // keeps what C writes to on the heap
	ignored [2]uintptr
}

func (d *device) NewCQ(depth int) (rdma.CQ, error) {
	l := d.lib
	channel, err := create(l, "ibv_create_comp_channel", func() *cCompChannel { return l.createChannel(d.context) })
	if err != nil {
		return nil, err
	}
	q := &cq{d: d, channel: channel}
	if err = os.NewSyscallError("fcntl", unix.SetNonblock(q.FD(), true)); err == nil {
		q.c, err = create(l, "ibv_create_cq", func() handle { return l.createCQ(d.context, int32(depth), 0, channel, 0) })
	}
	if err != nil {
		l.destroyChannel(channel)
		return nil, err
	}
	q.locked = d.lock(rdma.CQBytes(depth))
	return q, nil
}

// address returns where something is that lives on the heap or in C's memory.
func address[T any](p *T) uintptr { return uintptr(sys.Address(p)) }

func (q *cq) Poll(into []rdma.Completion) (int, error) {
	q.into = into
	n := q.Call(q.d.context.pollCQ, uintptr(q.c), uintptr(len(into)), address(&into[0]))
	if n < 0 {
		return 0, errno.IO.With("ibv_poll_cq failed")
	}
	return int(n), nil
}

func (q *cq) Notify() error {
	return check("ibv_req_notify_cq", q.Call(q.d.context.notifyCQ, uintptr(q.c), 0))
}

func (q *cq) FD() int { return int(q.channel.fd) }

func (q *cq) Acknowledge() {
	if q.Call(q.d.lib.getCQEvent, address(q.channel), address(&q.ignored[0]), address(&q.ignored[1])) != 0 {
		return
	}
	if q.unacked++; q.unacked == ackEvery {
		q.ack()
	}
}

func (q *cq) ack() {
	q.Call(q.d.lib.ackCQEvents, uintptr(q.c), q.unacked)
	q.unacked = 0
}

func (q *cq) Close() {
	q.ack()
	q.d.lib.unlock(q.locked)
	q.d.lib.destroyCQ(q.c)
	q.d.lib.destroyChannel(q.channel)
}
