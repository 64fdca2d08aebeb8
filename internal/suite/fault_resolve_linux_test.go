package suite

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/weft-fabric/weft"
)

// faultResolveTo makes every name that this process looks up 127.0.0.x, where x
// is what last holds at the time. While that is zero, no name exists.
func faultResolveTo(last *atomic.Uint32) {
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			defer func() { _ = server.Close() }()
			var size uint16
			if binary.Read(server, binary.BigEndian, &size) != nil {
				return
			}
			if query, err := io.ReadAll(io.LimitReader(server, int64(size))); err == nil {
				answer := faultDNSAnswer(query, byte(last.Load()))
				_, _ = server.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...))
			}
		}()
		return client, nil
	}}
}

func faultDNSAnswer(query []byte, last byte) []byte {
	const header, noSuchName, typeA = 12, 3, 1
	typeAt := header + bytes.IndexByte(query[header:], 0) + 1
	// The query's id and question, as an authority's response.
	answer := slices.Concat(query[:2], []byte{0x85, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, query[header:typeAt+4])
	switch {
	case last == 0:
		answer[3] |= noSuchName
	case binary.BigEndian.Uint16(query[typeAt:]) == typeA:
		answer[7] = 1
		answer = append(answer, 0xc0, header, 0, typeA, 0, 1, 0, 0, 0, 0, 0, 4, 127, 0, 0, last)
	}
	return answer
}

func TestFaultHostNameIsResolvedAgainAtEachDial(t *testing.T) {
	const port = 7000
	faultEachNetwork(t, func(t *testing.T, k kind) {
		serve := func(parent *childPipe) {
			host := net.IPv4(127, 0, 0, childHear[byte](parent))
			faultServeEcho(t, k.at(t, host.String(), port))
			parent.proceed()
		}
		servers := []*child{spawn(t, serve), spawn(t, serve)}
		var last atomic.Uint32
		faultResolveTo(&last)
		n := faultDial(t, k, faultUntimed, parse(t, k.at(t, "server.test", port).address))
		for i, c := range servers {
			last.Store(0)
			wantFailure(t, n.Send(bounded(t), n.peer, 0, nil), weft.ErrUnreachable, false)
			childTell(c.childPipe, byte(2+i))
			c.await()
			last.Store(uint32(2 + i))
			faultCheckEcho(t, n, "wherever it is now")
			n.recv(t, weft.Op{Peer: n.peer})
			c.kill()
			wantError(t, n.next(t, 0).Err, weft.ErrConnReset)
		}
	}, weft.RDM)
}
