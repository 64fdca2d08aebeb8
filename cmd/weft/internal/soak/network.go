package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"time"

	"github.com/weft-fabric/weft"
)

// MaxRails is the most that a soak can have.
const MaxRails = 8

// A network gives each seat a host of its own, and nothing of it touches the real one. Each host
// has a cable to each of several switches. It is dialed through the first, and the others are its rails.
// The zero network leaves every seat on the real host.
type network struct {
	switches *namespace
	hosts    [Members]*namespace
	rails    int
	cuts     int
	err      error // the first, which leaves the later steps nothing to do
}

// A namespace is a network namespace, which a thread holds until its calls end. What that starts is in it too.
type namespace struct {
	calls  chan func()
	thread int
}

// do calls f in n. A nil one stands for this process's own.
func (n *namespace) do(f func()) {
	if n == nil {
		f()
		return
	}
	n.calls <- f
	n.calls <- func() {} // which is taken once f has returned
}

// railNames returns those of a member's interfaces.
func railNames(count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint("eth", i+1))
	}
	return names
}

// build makes the hosts and switches. Whether or not it fails, n must be closed.
func (n *network) build(rails int) error {
	n.rails = rails
	n.switches, n.err = newNamespace()
	for i := range rails + 1 {
		n.ip(n.switches, fmt.Sprintf("link add switch%d up type bridge", i))
	}
	for seat := 0; seat < Members && n.err == nil; seat++ {
		if n.hosts[seat], n.err = newNamespace(); n.err == nil {
			n.plugIn(seat)
		}
	}
	return n.err
}

// ip runs commands of iproute2.
func (n *network) ip(where *namespace, commands ...string) {
	if n.err != nil {
		return
	}
	where.do(func() {
		cmd := exec.Command("ip", "-batch", "-")
		cmd.Stdin = strings.NewReader(strings.Join(commands, "\n"))
		if out, err := cmd.CombinedOutput(); err != nil {
			n.err = fmt.Errorf("ip %s: %w: %s", commands[0], err, strings.TrimSpace(string(out)))
		}
	})
}

func (n *network) plugIn(seat int) {
	var there, here []string
	for i := range n.rails + 1 {
		there = append(there, fmt.Sprintf("link add %s up master switch%d type veth peer name eth%[2]d netns %d", port(seat, i), i, n.hosts[seat].thread))
		here = append(here, fmt.Sprintf("address add %s/24 dev eth%d", hostIP(seat, i), i), fmt.Sprintf("link set eth%d up", i))
	}
	n.ip(n.switches, there...)
	if n.ip(n.hosts[seat], append(here, "link set lo up")...); n.err != nil {
		return
	}
	// The kernel takes up to a second to report a carrier.
	n.hosts[seat].do(func() {
		insist(func() bool {
			_, n.err = weft.GetInfo(weft.Info{Provider: "tcp", Domain: weft.DomainAttr{Name: "eth0"}})
			return n.err == nil
		})
	})
}

func port(seat, rail int) string   { return fmt.Sprintf("port%d-%d", seat, rail) }
func hostIP(seat, rail int) string { return fmt.Sprintf("10.0.%d.%d", rail, seat+1) }

// vex fails one rail after another, until ctx ends.
func (n *network) vex(ctx context.Context) {
	wait := func(most time.Duration) {
		select {
		case <-time.After(rand.N(most)):
		case <-ctx.Done():
		}
	}
	for n.rails > 0 && ctx.Err() == nil && n.err == nil {
		wait(500 * time.Millisecond)
		seat, rail := rand.N(Members), 1+rand.N(n.rails)
		where, link, fail, mend := n.switches, "link set "+port(seat, rail), " down", " up"
		switch rand.N(3) {
		case 0:
			where, link = n.hosts[seat], fmt.Sprint("link set eth", rail)
		case 1: // it keeps its carrier, and so falls silent
			fail, mend = " nomaster", fmt.Sprint(" master switch", rail)
		}
		if n.ip(where, link+fail); n.err == nil {
			n.cuts++
		}
		wait(1500 * time.Millisecond)
		n.ip(where, link+mend)
	}
}

func (n *network) close() {
	for _, ns := range append(n.hosts[:], n.switches) {
		if ns != nil {
			close(ns.calls)
		}
	}
}
