package sim

import (
	"syscall"
	"time"

	"github.com/weft-fabric/weft/internal/buffer"
)

// A pipe is one direction of a connection.
type pipe struct {
	bytes   buffer.Queue
	packets []packet
	size    int   // of the packets
	end     error // follows them, if not nil
	endAt   time.Duration
}

type packet struct {
	size int
	at   time.Duration // when it arrives, if those before it have
}

func (p *pipe) push(head, body []byte, at time.Duration) {
	p.bytes.Append(head)
	p.bytes.Append(body)
	p.packets = append(p.packets, packet{len(head) + len(body), at})
	p.size += len(head) + len(body)
}

func (p *pipe) due() time.Duration {
	switch {
	case len(p.packets) > 0:
		return p.packets[0].at
	case p.end != nil:
		return p.endAt
	}
	return never
}

// arrived returns how many packets and bytes can be read.
func (p *pipe) arrived(now time.Duration) (packets, size int) {
	for ; packets < len(p.packets) && p.packets[packets].at <= now; packets++ {
		size += p.packets[packets].size
	}
	return packets, size
}

// read passes the next n bytes to use, and then wipes them, in case it kept any.
func (p *pipe) read(n int, use func([]byte)) {
	p.size -= n
	whole, left := 0, n
	for ; left > 0 && left >= p.packets[whole].size; whole++ {
		left -= p.packets[whole].size
	}
	if p.packets = p.packets[:copy(p.packets, p.packets[whole:])]; left > 0 {
		p.packets[0].size -= left
	}
	b := p.bytes.Bytes()[:n:n]
	use(b)
	clear(b)
	p.bytes.Discard(n)
}

// finish ends the stream after what has been written, unless it has an end.
func (p *pipe) finish(at time.Duration, err error) {
	if p.end == nil {
		p.end, p.endAt = err, at
	}
}

// reset ends the stream after what has arrived by now.
func (p *pipe) reset(now, at time.Duration) {
	var packets int
	if packets, p.size = p.arrived(now); packets < len(p.packets) {
		p.packets, p.end = p.packets[:packets], nil
	}
	p.finish(at, syscall.ECONNRESET)
}
