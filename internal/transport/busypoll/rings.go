package busypoll

import (
	"slices"

	"github.com/weft-fabric/weft/internal/loop"
)

const (
	// ringEpollEvery is epollEvery for passes that make no system call, and so take a fraction of the time.
	// Epoll is asked soon after traffic, when no answer can be due, or else after maxPutOff.
	ringEpollEvery, soonAfter, maxPutOff = 256, 2, 1024
	maxRings                             = 32
)

// Rings is a [Poller] for sockets that are read by a look at memory. So it reads all that have had traffic.
type Rings struct {
	loop *loop.Loop
	hot  []Reader

	passes int // since epoll was asked
	quiet  int // passes since the last traffic
	streak int
	polled bool
	alone  int // how many of the first in hot have left the loop
}

// RingsOn returns a poller for sockets on l.
func RingsOn(l *loop.Loop) *Rings { return &Rings{loop: l} }

// Poll implements [transport.Transport].
func (p *Rings) Poll() (busy bool) {
	p.passes, p.quiet = p.passes+1, min(p.quiet+1, maxPutOff)
	if len(p.hot) == 0 || p.passes >= maxPutOff || p.passes >= ringEpollEvery && p.quiet == soonAfter {
		p.passes = 0
		return p.loop.Poll()
	}
	for i := 0; i < len(p.hot); i++ { //nolint:intrange // a read may forget any
		if r := p.hot[i]; !r.Quiet() {
			p.Forget(r)
		} else if r.Read() {
			busy, p.quiet = true, 0
			p.streak++
		}
	}
	for ; p.streak >= aloneAfter && p.polled && p.alone < len(p.hot); p.alone++ {
		p.hot[p.alone].Watch(false)
	}
	return busy
}

func (p *Rings) rejoin() {
	for _, r := range p.hot[:p.alone] {
		r.Watch(true)
	}
	p.alone, p.streak = 0, 0
}

// Heat notes that the loop has found r readable.
func (p *Rings) Heat(r Reader) {
	if slices.Contains(p.hot, r) {
		return
	}
	if len(p.hot) == maxRings {
		p.Forget(p.hot[0])
	}
	p.hot = append(p.hot, r)
}

// Forget keeps r, which is then in the loop, from being read unasked.
func (p *Rings) Forget(r Reader) {
	if i := slices.Index(p.hot, r); i >= 0 {
		p.rejoin()
		p.hot = slices.Delete(p.hot, i, i+1)
	}
}

// Arm implements [transport.Transport].
func (p *Rings) Arm() bool {
	p.polled = false
	p.rejoin()
	return true
}

// Disarm implements [transport.Transport].
func (p *Rings) Disarm() { p.polled = true }
