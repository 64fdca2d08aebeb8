package testenv

import (
	"crypto/rand"
	"errors"
	mathrand "math/rand/v2"
	"net"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// The ports that tests may reserve lie below those that a system picks by default.
// The span after them holds the reservations.
const firstPort, portSpan = 12000, 10000

// Port reserves a port that is free for TCP and UDP. Until the test ends neither the
// system nor another test hands it out, even while nothing is bound to it.
//
// A process that is being started has a copy of its parent's sockets. So a test that
// closes one and binds its address again must not run beside tests that start processes.
func Port(t testing.TB) string {
	t.Helper()
	loopback := net.IPv4(127, 0, 0, 1)
	var err error
	for range 1000 {
		port := firstPort + mathrand.IntN(portSpan)
		var reservation *net.TCPListener
		if reservation, err = net.ListenTCP("tcp4", &net.TCPAddr{IP: loopback, Port: port + portSpan}); err != nil {
			continue
		}
		if err = probe(loopback, port); err == nil {
			t.Cleanup(func() { _ = reservation.Close() })
			return strconv.Itoa(port)
		}
		_ = reservation.Close()
	}
	t.Fatalf("no port to reserve: %v", err)
	return ""
}

// probe binds a port for a moment, during which it keeps processes from being started.
func probe(ip net.IP, port int) error {
	if runtime.GOOS == "linux" { // on some systems package net takes this lock too, which could deadlock
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	stream, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: ip, Port: port})
	if err != nil {
		return err
	}
	packets, err := net.ListenUDP("udp4", &net.UDPAddr{IP: ip, Port: port})
	if err == nil {
		err = packets.Close()
	} else if !errors.Is(err, syscall.EADDRINUSE) {
		err = nil // Wine has no UDP for Go
	}
	return errors.Join(err, stream.Close())
}

// Vacant completes an address such as tcp://127.0.0.1:0 or shm:// with a reserved
// [Port], or a name that nobody else has.
func Vacant(t testing.TB, address string) string {
	t.Helper()
	if host, ok := strings.CutSuffix(address, ":0"); ok {
		return host + ":" + Port(t)
	}
	return address + rand.Text()
}
