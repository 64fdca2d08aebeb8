package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"time"

	"github.com/weft-fabric/weft"
)

// peerGrace is how long a peer has to leave before it is killed.
const peerGrace = 2 * time.Second

// A peerProcess is this program again, as the server. It prints its address,
// and serves until its standard input ends. That ties it to its parent on every
// system, however the parent dies.
type peerProcess struct {
	addr weft.Address
	stop func()
}

func (s service) startPeer(ctx context.Context, at weft.Address, flags []string) (*peerProcess, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	args := append([]string{s.Name, "--peer", at.String()}, flags...)
	ctx, cancel := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, self, args...)
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err = cmp.Or(inErr, outErr); err == nil {
		cmd.Stderr, cmd.Cancel, cmd.WaitDelay = os.Stderr, stdin.Close, peerGrace
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return nil, err
	}
	p := &peerProcess{stop: func() {
		cancel()
		_ = cmd.Wait() // a peer that fails also fails the run
	}}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err == nil {
		p.addr, err = weft.ParseAddress(line)
	}
	if err != nil {
		p.stop()
		return nil, fmt.Errorf("it gave no address (%s)", cmd.ProcessState)
	}
	return p, nil
}

// serveParent is the work of a peerProcess.
func (s service) serveParent(ctx context.Context, addrs []weft.Address, stdin io.Reader, stdout io.Writer) error {
	// Ctrl-C reaches both. Leaving first would look to the parent like a failure.
	signal.Ignore(os.Interrupt)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		cancel()
	}()
	announce := func(ep *weft.Endpoint) { _, _ = fmt.Fprintln(stdout, ep.Addr()) }
	return s.serve(ctx, addrs, announce, func(error) {}) // the parent reports it
}
