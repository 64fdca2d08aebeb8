// Package busypoll polls the socket that has had the latest traffic without asking
// epoll first, which saves a system call for each message.
package busypoll

import "github.com/weft-fabric/weft/internal/loop"

const (
	epollEvery = 16  // passes, while one socket has all the traffic
	crowdedFor = 256 // passes that ask epoll, after traffic on another
	// aloneAfter is how many reads in a row must bring something for the socket to leave
	// epoll, whose watching makes each arrival a tenth slower.
	aloneAfter = 64
)

// A Reader is a socket on the loop.
type Reader interface {
	// Read makes one attempt, and reports whether it brought anything.
	Read() bool
	// Quiet reports whether reading is all that the socket needs at present.
	Quiet() bool
	// Watch takes the socket out of the loop, or puts it back.
	Watch(on bool)
}

// A Poller has the methods with which a transport makes progress.
type Poller struct {
	loop *loop.Loop
	hot  Reader

	passes          uint
	crowded, streak int
	polled          bool // from Disarm to Arm
	alone           bool // hot has left the loop
}

// On returns a poller for sockets on l.
func On(l *loop.Loop) Poller { return Poller{loop: l} }

// Poll implements [transport.Transport].
func (p *Poller) Poll() bool {
	p.passes++
	r := p.hot
	switch {
	case r == nil || p.crowded > 0 || !r.Quiet():
		p.rejoin()
		p.crowded = max(p.crowded-1, 0)
		return p.loop.Poll()
	case p.passes%epollEvery == 0:
		// Epoll says nothing of a socket that has left it.
		if !p.loop.Poll() && (!p.alone || !r.Read()) {
			return false
		}
	case !r.Read():
		return false
	default:
		p.streak++
	}
	if p.streak >= aloneAfter && !p.alone && p.polled && p.hot == r && r.Quiet() {
		p.alone = true
		r.Watch(false)
	}
	return true
}

// AskNext has the next pass ask epoll. It follows a long read, behind which other sockets have waited enough.
func (p *Poller) AskNext() { p.passes = epollEvery - 1 }

func (p *Poller) rejoin() {
	if p.streak = 0; p.alone {
		p.alone = false
		p.hot.Watch(true)
	}
}

// Heat notes that the loop has found r readable.
func (p *Poller) Heat(r Reader) {
	if p.hot == r {
		p.streak++
		return
	}
	if p.hot != nil {
		p.crowded = crowdedFor
	}
	p.rejoin()
	p.hot = r
}

// Forget keeps r, which is then in the loop, from being read unasked.
func (p *Poller) Forget(r Reader) {
	if p.hot == r {
		p.rejoin()
		p.hot = nil
	}
}

// Arm implements [transport.Transport].
func (p *Poller) Arm() bool {
	p.polled = false
	p.rejoin()
	return true
}

// Disarm implements [transport.Transport].
func (p *Poller) Disarm() { p.polled = true }
