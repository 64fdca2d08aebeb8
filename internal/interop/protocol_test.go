package interop

import (
	"encoding/binary"
	"slices"

	"github.com/weft-fabric/weft"
)

// C libfabric's protocol. It shares nothing with package wire, so that a mistake
// there is not repeated here.

const (
	request = 0
	accept  = 1
	reject  = 6
)

const (
	opMessage = iota
	opTagged
	opRead
	opReadResponse
	opWrite
	opRTS
	opCTS
	opData
)

const (
	flagData = 0x1
	flagAck  = 0x4
)

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

var little, big byteOrder = binary.LittleEndian, binary.BigEndian

// control returns a control message from a host of the given order.
func control(order byteOrder, typ byte, private []byte) []byte {
	b := make([]byte, 32)
	b[0], b[1] = 3, typ
	big.PutUint16(b[2:], uint16(len(private)))
	if typ != reject {
		order.PutUint64(b[24:], 1)
	}
	return append(b, private...)
}

// A card is the private data of RDM endpoints.
type card struct {
	version, features byte
	port              uint16
	pid               uint32
}

func (c card) bytes() []byte {
	return big.AppendUint32(big.AppendUint16([]byte{c.version, c.features}, c.port), c.pid)
}

func parseCard(b []byte) card { return card{b[0], b[1], big.Uint16(b[2:]), big.Uint32(b[4:])} }

type frame struct {
	op, opData, segments byte
	flags                uint16
	words                []uint64
	payload              []byte
}

var (
	ack       = frame{op: opMessage, opData: 2}
	heartbeat = readOf()
	pulse     = response(nil) // answers a heartbeat
)

func tagged(tag uint64, payload []byte) frame {
	return frame{op: opTagged, words: []uint64{tag}, payload: payload}
}

func rts(id byte, tag uint64, length int) frame {
	return frame{op: opRTS, opData: id, words: []uint64{tag, uint64(length)}}
}

func cts(id byte) frame { return frame{op: opCTS, opData: id} }

func data(id byte, payload []byte) frame { return frame{op: opData, opData: id, payload: payload} }

func readOf(segments ...weft.RemoteRegion) frame {
	f := frame{op: opRead, segments: byte(len(segments))}
	for _, s := range segments {
		f.words = append(f.words, s.Addr, uint64(s.Len), s.Key)
	}
	return f
}

func writeOf(payload []byte, segments ...weft.RemoteRegion) frame {
	f := readOf(segments...)
	f.op, f.payload = opWrite, payload
	return f
}

func response(payload []byte) frame { return frame{op: opReadResponse, payload: payload} }

func (f frame) acked() frame {
	f.flags |= flagAck
	return f
}

func (f frame) withData(word uint64) frame {
	f.flags, f.words = f.flags|flagData, slices.Concat([]uint64{word}, f.words)
	return f
}

func (f frame) bytes(order byteOrder, sequence byte) []byte {
	header := 16 + 8*len(f.words)
	b := order.AppendUint16([]byte{3, f.op}, f.flags)
	b = order.AppendUint64(append(b, f.opData, f.segments, byte(header), sequence), uint64(header+len(f.payload)))
	for _, word := range f.words {
		b = order.AppendUint64(b, word)
	}
	return append(b, f.payload...)
}
