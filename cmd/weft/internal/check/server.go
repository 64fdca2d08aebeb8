package check

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

// MaxTimeout is the longest that a client may allow for a case.
const MaxTimeout = time.Hour

// Service is the target's side of the matrix.
var Service = &control.Service{Name: "check", Port: 47594, Picks: true, Version: 2, Session: serve}

// byName holds the cases by their names on no provider.
var byName = sync.OnceValue(func() map[string]*Case {
	cases := map[string]*Case{}
	for _, c := range slices.Concat(Matrix(), DeviceMatrix()) {
		cases[c.Name("")] = c
	}
	return cases
})

func serve(ctx context.Context, conn control.Conn) error {
	s := newSession(conn, target)
	defer s.close()
	for {
		var o order
		if err := conn.Recv(ctx, &o); err != nil || o.Case == "" {
			return err
		}
		provider, rest, _ := strings.Cut(o.Case, "/")
		c := byName()["/"+rest]
		if c == nil {
			err := fmt.Errorf("unknown case %.100q: use the same weft on both sides", o.Case)
			_ = conn.Send(ctx, verdict{Status: control.StatusOf(err)}) // the client may be gone
			return err
		}
		// A listener on auto also serves tcp's clients. Any other keeps to its own provider, as udp does for xdp's.
		if s.provider = conn.Endpoint.Info().Provider; s.provider == "auto" {
			s.provider = provider
		}
		if _, _, err := s.play(ctx, c, min(o.Timeout, MaxTimeout)); err != nil {
			return err
		}
	}
}
