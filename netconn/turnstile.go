package netconn

import (
	"errors"
	"os"
	"sync"
	"syscall"
)

// turnstile is open while any connection is.
var turnstile pollerPipe

// A pollerPipe parks a goroutine on an event that only the poller can deliver, and
// that has happened already.
type pollerPipe struct {
	mu    sync.Mutex
	users int
	r, w  *os.File
	raw   syscall.RawConn    // of r
	ready func(uintptr) bool // step, bound once
	rung  bool
	token [1]byte
}

// open adds a user, who calls Close once unless it fails.
func (p *pollerPipe) open() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.users == 0 {
		if p.r, p.w, err = os.Pipe(); err != nil {
			return err
		}
		p.raw, _ = p.r.SyscallConn() // fails only for a nil file
		p.ready = p.step
	}
	p.users++
	return nil
}

func (p *pollerPipe) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.users--; p.users > 0 {
		return nil
	}
	return errors.Join(p.r.Close(), p.w.Close())
}

// pass returns once the poller has run, or at once where it does not watch pipes.
func (p *pollerPipe) pass() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.users == 0 {
		return
	}
	if _ = p.raw.Read(p.ready); p.rung {
		p.rung = false
		_, _ = p.r.Read(p.token[:])
	}
}

// step makes the pipe readable and asks to wait for that, and the next time is done.
func (p *pollerPipe) step(uintptr) (done bool) {
	if p.rung {
		return true
	}
	_, err := p.w.Write(p.token[:])
	p.rung = err == nil
	return !p.rung
}
