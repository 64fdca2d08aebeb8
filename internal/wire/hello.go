package wire

import (
	"encoding/binary"
	"slices"
)

const (
	helloSize = 32
	// MaxPrivate bounds the private data of a Hello.
	MaxPrivate = 256
	// MaxHello bounds a whole Hello.
	MaxHello = helloSize + MaxPrivate

	// Version is the newest version of Weft's framing.
	Version = 1

	magic = "WEFT"

	flagRDM      = 1
	flagNoCredit = 2
	flagRDMA     = 4
)

// A Step is the place of a Hello in the handshake.
type Step uint8

// The steps.
const (
	Request Step = 0
	Accept  Step = 1
	Reject  Step = 6

	// These come first if there is an authorization key. Only Weft knows them.
	Challenge Step = 0x40
	Proof     Step = 0x41
)

// A Reason says why a Weft peer rejected a request.
type Reason uint8

// The reasons.
const (
	Declined  Reason = iota // by the application
	WrongType               // one side is MSG and the other RDM
	NoContext               // the endpoint has no such receive context
	Duplicate               // the two endpoints have a connection already
	Overload                // the listener has its limit of peers or requests
	Nearer                  // ask again at the shm name in the private data
	NeedsKey                // the listener has an authorization key, and the dialer none
	NoKey                   // the other way round
	WrongKey                // their keys differ
	Faster                  // ask again at the verbs name in the private data
)

func (r Reason) String() string {
	switch r {
	case WrongType:
		return "the listener is of another endpoint type"
	case NoContext:
		return "the endpoint has no such receive context"
	case Duplicate:
		return "the endpoints are connected already"
	case Overload:
		return "the listener has its limit of peers"
	case NeedsKey:
		return "the listener wants an authorization key, and this endpoint has none"
	case NoKey:
		return "this endpoint has an authorization key, and the listener has none"
	case WrongKey:
		return "the listener has another authorization key"
	default:
		return "rejected by the peer"
	}
}

// Services are the operations of which an endpoint can be the target.
type Services uint8

// The services.
const (
	TakesUntagged Services = 1 << iota
	TakesTagged
	TakesRMA
	TakesAtomics
	TakesReads  // whether by RMA or by atomics that fetch
	TakesWrites // likewise, by those that do not
)

// A Hello is the one control message that each side of a connection sends.
// It is C libfabric's, with Weft's fields in bytes that C ignores.
type Hello struct {
	Step      Step
	BigEndian bool // set by parsing: the sender's order is not little-endian
	Private   []byte

	// Version is that of Weft's framing: the newest that the requester speaks,
	// or the one chosen by the acceptor. It is zero from C libfabric, and the
	// fields below are then absent.
	Version  uint8
	NoCredit bool // the peer starts with none, instead of the initial credit
	RDM      bool
	RDMA     bool // the requester would rather use its device
	Reason   Reason
	Services Services
	Host     uint16 // a hash of the sender's host, if it would rather use shared memory
	Context  uint16 // the receive context wanted
	ID       uint64 // the sending endpoint's identity
}

// AppendHello appends h, whose private data must be within MaxPrivate.
func AppendHello(b []byte, h *Hello) []byte {
	var head [helloSize]byte
	head[0], head[1] = compatVersion, byte(h.Step)
	binary.BigEndian.PutUint16(head[2:], uint16(len(h.Private)))
	if h.Version != 0 {
		copy(head[4:], magic)
		head[8], head[10] = h.Version, byte(h.Reason)
		if h.RDM {
			head[9] = flagRDM
		}
		if h.NoCredit {
			head[9] |= flagNoCredit
		}
		if h.RDMA {
			head[9] |= flagRDMA
		}
		head[11] = byte(h.Services)
		le.PutUint16(head[12:], h.Host)
		le.PutUint16(head[14:], h.Context)
		le.PutUint64(head[16:], h.ID)
	}
	if h.Step != Reject {
		head[24] = 1
	}
	return append(append(b, head[:]...), h.Private...)
}

// ParseHello reads a Hello from the start of b. It keeps no reference to b.
func ParseHello(h *Hello, b []byte) (int, error) {
	if len(b) > 0 && b[0] != compatVersion {
		return 0, violation("handshake version", uint64(b[0]))
	}
	if len(b) < helloSize {
		return 0, nil
	}
	step, private := Step(b[1]), int(binary.BigEndian.Uint16(b[2:]))
	switch {
	case step != Request && step != Accept && step != Reject && step != Challenge && step != Proof:
		return 0, violation("handshake type", uint64(step))
	case private > MaxPrivate:
		return 0, violation("private data length", uint64(private))
	case len(b) < helloSize+private:
		return 0, nil
	}
	*h = Hello{Step: step, BigEndian: step != Reject && le.Uint64(b[24:]) != 1}
	if private > 0 {
		h.Private = slices.Clone(b[helloSize : helloSize+private])
	}
	if string(b[4:8]) == magic && b[8] != 0 {
		h.Version, h.RDM, h.NoCredit, h.Reason = b[8], b[9]&flagRDM != 0, b[9]&flagNoCredit != 0, Reason(b[10])
		h.RDMA = b[9]&flagRDMA != 0
		h.Services, h.Host, h.Context, h.ID = Services(b[11]), le.Uint16(b[12:]), le.Uint16(b[14:]), le.Uint64(b[16:])
	}
	return helloSize + private, nil
}
