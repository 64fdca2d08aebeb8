// Package auto joins shared memory and the network into one transport.
//
// Names are the network's, and every dial starts there. A listener also holds a
// random shm name, which the engine hands to callers that seem to be on its
// host. Reaching that name proves that they are, whatever namespaces and NATs
// lie between.
package auto

import (
	"crypto/rand"
	"hash/crc32"
	"os"
	"strings"

	"github.com/weft-fabric/weft/internal/loop"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/secure"
	"github.com/weft-fabric/weft/internal/transport/shm"
	"github.com/weft-fabric/weft/internal/transport/tcp"
)

const (
	// farEvery spaces out, in passes, the system calls that a quiet network costs
	// a caller who spins on shared memory.
	farEvery = 512
	// farBusyFor is how many passes the network is polled in after it had work.
	farBusyFor = 256
)

// nearPrefix starts the shm names of this package. No address can, so a listener
// cannot send its callers on to some other endpoint.
const nearPrefix = ".auto-"

// A Transport is a near and a far one on the same loop.
type Transport struct {
	near, far transport.Transport
	host      uint16
	usesNear  bool
	passes    uint
	farBusy   int
}

// Open is a [transport.Opener]. On a system without shared memory it opens the
// network alone.
func Open(l *loop.Loop) transport.Transport {
	openNear, openFar := shm.Opener(), secure.Over(tcp.Open)
	if openNear == nil {
		return openFar(l)
	}
	// Where this cannot be read all hosts look alike, which costs only a failed attempt.
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return &Transport{near: openNear(l), far: openFar(l), host: max(uint16(crc32.ChecksumIEEE(boot)), 1)}
}

// Host implements [transport.Chooser].
func (t *Transport) Host() uint16 { return t.host }

// Dial implements [transport.Transport].
func (t *Transport) Dial(name, local string, cfg *transport.Config, h transport.Handler) (transport.Conn, error) {
	return t.far.Dial(name, local, cfg, h)
}

// DialNear implements [transport.Chooser].
func (t *Transport) DialNear(name, local string, cfg *transport.Config, h transport.Handler) (transport.Conn, error) {
	t.usesNear = true
	return t.near.Dial(nearPrefix+name, local, cfg, h)
}

// Adopt implements [transport.Transport].
func (t *Transport) Adopt(c transport.Conn, h transport.Handler) error {
	if c.Traits().Name != shm.Name {
		return t.far.Adopt(c, h)
	}
	t.usesNear = true
	return t.near.Adopt(c, h)
}

// Poll implements [transport.Transport].
func (t *Transport) Poll() bool {
	if !t.usesNear {
		return t.far.Poll()
	}
	busy := t.near.Poll()
	if t.passes++; t.farBusy == 0 && t.passes%farEvery != 0 {
		return busy
	}
	if t.farBusy = max(t.farBusy-1, 0); t.far.Poll() {
		t.farBusy, busy = farBusyFor, true
	}
	return busy
}

// Arm implements [transport.Transport].
func (t *Transport) Arm() bool { return t.near.Arm() && t.far.Arm() }

// Disarm implements [transport.Transport].
func (t *Transport) Disarm() {
	t.near.Disarm()
	t.far.Disarm()
}

// Close implements [transport.Transport].
func (t *Transport) Close() {
	t.near.Close()
	t.far.Close()
}

// Bind implements [transport.Transport]. If shared memory cannot be set up, the
// listener goes without, as it does with TLS, which callers could pass by that way.
func (t *Transport) Bind(name string, cfg *transport.Config) (transport.Listener, error) {
	far, err := t.far.Bind(name, cfg)
	if err != nil || cfg.TLS != nil {
		return far, err
	}
	if near, err := t.near.Bind(nearPrefix+rand.Text(), cfg); err == nil {
		return &listener{far, near, t}, nil
	}
	return far, nil
}

type listener struct {
	transport.Listener
	near transport.Listener
	t    *Transport
}

// Near implements [transport.NearListener].
func (l *listener) Near() string { return strings.TrimPrefix(l.near.Name(), nearPrefix) }

func (l *listener) Listen(accept func(transport.Conn) transport.Handler) error {
	if err := l.Listener.Listen(accept); err != nil {
		return err
	}
	return l.near.Listen(func(c transport.Conn) transport.Handler {
		l.t.usesNear = true
		return accept(c)
	})
}

func (l *listener) Close() {
	l.Listener.Close()
	l.near.Close()
}
