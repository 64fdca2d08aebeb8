package weft

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"log/slog"
	"strings"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/wire"
)

// A Ticket is a secret that goes with an endpoint's address, as a launcher carries that to
// the other ranks of a job. An endpoint that has one as its [Config.Ticket] admits only
// callers that know it. That costs nothing per message, and encrypts nothing: against someone
// who can read the network, use [Config.AuthKey]. The zero value is no ticket.
type Ticket [16]byte

// NewTicket returns a random ticket.
func NewTicket() (t Ticket) {
	_, _ = rand.Read(t[:]) // documented never to fail
	return t
}

// SetTicket replaces an RDM endpoint's [Config.Ticket] before it is enabled.
func (ep *Endpoint) SetTicket(t Ticket) error {
	return opError("set ticket", Address{}, ep.engine.SetTicket(wire.Ticket(t)))
}

// String says whether there is a ticket, and keeps the secret out of logs.
func (t Ticket) String() string {
	if t == (Ticket{}) {
		return "no ticket"
	}
	return "ticket"
}

// MarshalText returns the secret, as 32 hexadecimal digits.
func (t Ticket) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, t[:]), nil }

// UnmarshalText reads what MarshalText returns, in either case and with any space around it.
// It leaves t alone on failure.
func (t *Ticket) UnmarshalText(text []byte) error {
	b, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(b) != len(t) {
		return opError("unmarshal ticket", Address{}, errno.Invalid.With(fmt.Sprintf("want %d hexadecimal digits", 2*len(t))))
	}
	*t = Ticket(b)
	return nil
}

// LogValue implements [slog.LogValuer], since a log would otherwise use MarshalText.
func (t Ticket) LogValue() slog.Value { return slog.StringValue(t.String()) }
