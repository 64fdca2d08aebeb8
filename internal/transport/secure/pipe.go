package secure

import (
	"encoding/binary"
	"net"
	"os"
	"sync"

	"github.com/weft-fabric/weft/internal/buffer"
)

// A pipe is what package tls takes for the network. Writes never block, and reads
// only during the handshake.
type pipe struct {
	net.Conn // nil: package tls needs only the methods below

	mu      sync.Mutex
	arrived sync.Cond
	in, out buffer.Queue
	lent    []byte // follows in; set only around a read after the handshake
	ended   error
	framing framing
	wrote   func() // called after each write of the handshake; nil once that is over
}

func (p *pipe) Read(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.in.Len() == 0 {
		switch {
		case len(p.lent) > 0:
			n := p.framing.copy(b, p.lent)
			p.lent = p.lent[n:]
			return n, nil
		case p.ended != nil:
			return 0, p.ended
		case p.wrote == nil:
			// After a timeout, and no other error, a read can be taken up again.
			return 0, os.ErrDeadlineExceeded
		}
		p.arrived.Wait()
	}
	n := p.framing.copy(b, p.in.Bytes())
	p.in.Discard(n)
	return n, nil
}

// isSpent reports whether a read would time out, with nothing to show for it.
func (p *pipe) isSpent() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.in.Len() == 0 && len(p.lent) == 0 && p.ended == nil
}

// A framing follows the records of a stream, so that package tls is never given the start of one
// with the end of another. Once it has returned all of a record, it then holds nothing more.
type framing struct {
	header [5]byte // ends in the length of the rest
	passed int     // of the present record
}

// copy is the built-in, up to the end of the present record.
func (f *framing) copy(dst, src []byte) int {
	src = src[:min(len(src), len(dst))]
	if f.passed < len(f.header) {
		copy(f.header[f.passed:], src)
	}
	size := len(f.header) + int(binary.BigEndian.Uint16(f.header[3:])) // is more than src has, if that ends in the header
	n := copy(dst, src[:min(len(src), size-f.passed)])
	f.passed = (f.passed + n) % size
	return n
}

func (p *pipe) Write(b []byte) (int, error) {
	p.mu.Lock()
	p.out.Append(b)
	wrote := p.wrote
	if p.mu.Unlock(); wrote != nil {
		wrote()
	}
	return len(b), nil
}

// The callbacks of a tls.Config can ask for the addresses.
type addressed struct {
	*pipe
	local, remote net.Addr
}

func (a addressed) LocalAddr() net.Addr  { return a.local }
func (a addressed) RemoteAddr() net.Addr { return a.remote }

// feed adds what has arrived, and returns how much is queued in both directions.
func (p *pipe) feed(b []byte) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.in.Append(b)
	p.arrived.Signal()
	return p.in.Len() + p.out.Len()
}

// end makes reads fail once they have had all that has arrived.
func (p *pipe) end(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = err
	p.arrived.Signal()
}

// drain offers what has been written to write, and reports whether it took all.
func (p *pipe) drain(write func(head, body []byte) int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out.Len() > 0 {
		p.out.Discard(write(p.out.Bytes(), nil))
	}
	return p.out.Len() == 0
}
