package check

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

// maxLate is how many cases may time out before a client gives up. Where one
// does, thousands are apt to.
const maxLate = 3

// An Outcome is how a case has ended.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
)

// A Result is the outcome of a case, with the reason unless it has passed.
type Result struct {
	Outcome Outcome `json:"result"`
	Reason  string  `json:"reason,omitempty"`
}

// A Client runs cases on the provider of its control.
type Client struct {
	*session
	timeout time.Duration
	offers  map[weft.EndpointType]weft.Info
	late    int
	err     error
}

// NewClient opens a session in which each case may take as long as timeout.
func NewClient(ctx context.Context, conn control.Conn, timeout time.Duration) (*Client, error) {
	server, err := conn.Endpoint.PeerAddr(conn.Peer)
	if err != nil {
		return nil, err
	}
	c := &Client{session: newSession(conn, initiator), timeout: timeout, offers: map[weft.EndpointType]weft.Info{}}
	c.route = func(announced weft.Address) (weft.Address, error) {
		// Only its port counts: a server with many interfaces cannot tell which one we reach.
		_, port, _ := net.SplitHostPort(announced.Name())
		return onHostOf(server.Provider(), server, port, announced.Name())
	}
	infos, err := weft.GetInfo(weft.Info{Provider: c.provider, Src: conn.Endpoint.Info().Src})
	if err != nil {
		return nil, err
	}
	for _, info := range infos {
		c.offers[info.Endpoint.Type] = info
	}
	return c, Service.Open(ctx, conn)
}

// Err returns why c can run no more cases, or nil.
func (c *Client) Err() error { return c.err }

// Run runs one case. It must not be called once Err has something to say.
func (c *Client) Run(ctx context.Context, k *Case) Result {
	if lack := k.lack(c.offers[k.endpointType]); lack != "" {
		return Result{Skipped, lack}
	}
	var ours, theirs verdict
	if c.err = c.send(ctx, order{k.Name(c.provider), c.timeout}); c.err == nil {
		ours, theirs, c.err = c.play(ctx, k, c.timeout)
	}
	result := judge(ours, theirs, c.err)
	if ours.Late || theirs.Late {
		if c.late++; c.late == maxLate && c.err == nil {
			c.err = fmt.Errorf("%d cases have timed out", maxLate)
		}
	}
	return result
}

func (c *Client) send(ctx context.Context, o order) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	return c.conn.Send(ctx, o)
}

// Close ends the session, and leaves the control open.
func (c *Client) Close(ctx context.Context) {
	_ = c.send(ctx, order{}) // a server that misses it sees the control close
	c.close()
}

// judge combines the verdicts with the control's error.
func judge(ours, theirs verdict, err error) Result {
	var reasons []string
	for i, v := range []verdict{ours, theirs} {
		if v.Lack && err == nil {
			return Result{Skipped, v.Error}
		}
		if v.Error != "" {
			reasons = append(reasons, [...]string{"initiator: ", "target: "}[i]+v.Error)
		}
	}
	if err != nil {
		reasons = append(reasons, err.Error())
	}
	if reasons == nil {
		return Result{Outcome: Passed}
	}
	return Result{Failed, strings.Join(reasons, "; ")}
}

// A lackError is a reason to skip a case that only shows once it has begun.
type lackError string

func (e lackError) Error() string { return string(e) }

const errNoDescriptors = lackError("no wait descriptors")
