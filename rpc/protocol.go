package rpc

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/weft-fabric/weft"
)

// A request is one message, which the server probes for. A reply starts with one that the client has
// a receive for from the moment that it sends, so that both are bound to the same connection. A client that gives
// up cancels, and drops all that comes for that call until the server says that nothing more will.

// A tag is the package's byte, a kind of message, and the id of a call.
const (
	tagRequest uint64 = 0xfe<<56 | iota<<52
	tagCancel
	_
	_
	tagReply  // a header, and the body if all fits in headSize
	tagBody   // otherwise
	tagClosed // answers a cancel
	tagNever  // matches nothing

	idMask = 1<<52 - 1
	// anyKind ignores which of the kinds for one direction a tag has.
	anyKind = 3 << 52
)

const (
	version = 1
	// headSize bounds the first message of a reply, and the requests that are copied to go in one piece.
	headSize = 4 << 10
	// MaxRegions is the most that one [Message] can carry.
	MaxRegions = 128
	// MaxMethod is the length of the longest name of a method.
	MaxMethod = 255

	fixedSize  = 20
	regionSize = 24
)

// A Message is a request or a reply.
type Message struct {
	Body []byte
	// Regions are the sender's, for bulk data that the other side moves by [weft.Endpoint.Read] and the like.
	Regions []weft.RemoteRegion
}

// A status is how a call has ended at the server.
type status uint8

const (
	succeeded status = iota
	failed           // the body is the text of the handler's error
	noMethod
	refused
	tooLarge
	malformed
	expired // before its handler began
	statuses
)

// A header starts a request or a reply. Its bytes are the version, the status, the length of the method
// and the number of regions, then the timeout and the length of the body, and then the method and the regions.
type header struct {
	status  status
	method  []byte
	timeout time.Duration // zero for none
	regions []weft.RemoteRegion
	length  int
}

var le = binary.LittleEndian

func appendHeader(b []byte, s status, method string, timeout time.Duration, m *Message) []byte {
	b = append(b, version, byte(s), byte(len(method)), byte(len(m.Regions))) //nolint:gosec // their limits have been checked
	b = append(le.AppendUint64(le.AppendUint64(b, uint64(timeout)), uint64(len(m.Body))), method...)
	for _, r := range m.Regions {
		b, _ = r.AppendBinary(b)
	}
	return b
}

var errMalformed = fmt.Errorf("the peer's message is not one of version %d of package rpc: %w", version, weft.ErrProtocol)

// parseHeader returns what follows the header too.
func parseHeader(b []byte) (h header, rest []byte, err error) {
	if len(b) < fixedSize || b[0] != version {
		return h, nil, errMalformed
	}
	method, regions := int(b[2]), int(b[3])
	h.status, h.timeout, h.length = status(b[1]), time.Duration(le.Uint64(b[4:])), int(le.Uint64(b[12:]))
	if b = b[fixedSize:]; h.status >= statuses || h.timeout < 0 || h.length < 0 || regions > MaxRegions || len(b) < method+regions*regionSize {
		return h, nil, errMalformed
	}
	if h.method, b = b[:method], b[method:]; regions > 0 {
		h.regions = make([]weft.RemoteRegion, regions)
	}
	for i := range h.regions {
		if h.regions[i].UnmarshalBinary(b[:regionSize]) != nil {
			return h, nil, errMalformed
		}
		b = b[regionSize:]
	}
	return h, b, nil
}

// short returns the send of a message that need not outlive the process: a call fails with either side anyway.
func short(to weft.Peer, tag uint64, b []byte, injectSize int) weft.Op {
	op := weft.Op{Peer: to, Tag: tag, Buf: b, Flags: weft.Tagged}
	if len(b) <= injectSize {
		op.Flags |= weft.Inject
	}
	return op
}
