package control

import (
	"errors"
	"fmt"
	"net"

	"github.com/weft-fabric/weft"
)

// KeyVar names the file with the key that the library proves, if there is one.
const KeyVar = "FI_WEFT_AUTH_KEY_FILE"

const sameKey = "both sides need the same key in the file that " + KeyVar + " names, or neither may have one"

// A Trouble is why a server could not be reached.
type Trouble struct {
	Kind string // a word, for scripts
	What string // the same, for people
	Hint string // what to do about it
	Err  error
}

func (t *Trouble) Error() string { return fmt.Sprintf("%s: %v (%s)", t.What, t.Err, t.Hint) }
func (t *Trouble) Unwrap() error { return t.Err }

// diagnose returns a failure to open a session as a *Trouble, if it is a known one.
func (s *Service) diagnose(c Conn, err error) error {
	listening := fmt.Sprintf(`is "weft %s --listen" running there?`, s.Name)
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, pathErr := c.Endpoint.Path(c.Peer)
	local := c.Endpoint.Info().Caps&weft.CapRemoteComm == 0
	switch {
	case unresolved:
		return &Trouble{"unresolved", "the name does not resolve", "check its spelling, or give an IP address", err}
	case errors.Is(err, weft.ErrUnreachable):
		return &Trouble{"unreachable", "no route", "check the address, that the host is up, the routes and any firewall", err}
	case errors.Is(err, weft.ErrConnRefused):
		return &Trouble{"refused", "refused", listening, err}
	case errors.Is(err, weft.ErrAccess) && local:
		return &Trouble{"denied", "not admitted", sameKey + "; they must also be of the same user", err}
	case errors.Is(err, weft.ErrAccess):
		return &Trouble{"denied", "not admitted", sameKey, err}
	case errors.Is(err, weft.ErrTimedOut) && pathErr == nil:
		return &Trouble{"unanswered", "connected, but not answered", "it may be busy with another client; " + listening, err}
	case errors.Is(err, weft.ErrTimedOut) && local:
		return &Trouble{"timeout", "timed out", "the listener may be stopped", err}
	case errors.Is(err, weft.ErrTimedOut):
		return &Trouble{"timeout", "timed out", "a firewall may drop the port, the host or its name server be down, or the listener be stopped or not Weft", err}
	case errors.Is(err, weft.ErrProtocol), errors.Is(err, weft.ErrConnReset):
		return &Trouble{"foreign", "it hung up, or does not speak Weft", listening, err}
	}
	return err
}
