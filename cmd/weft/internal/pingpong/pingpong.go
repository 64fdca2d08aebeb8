// Package pingpong is either side of the test that libfabric's fi_pingpong runs.
//
// A TCP connection, the control, carries the endpoints' names and keeps the sides
// in step. Nothing is negotiated over it: both need the same [Config], apart
// from their addresses.
package pingpong

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

// Port is where a server listens unless told otherwise.
const Port = 47592

// The most that a Config may ask for. The control has nine digits for a count.
const (
	MaxSize       = 1 << 30
	MaxIterations = 999_999_999
)

// A Config describes one side of a test.
type Config struct {
	// Server is the host and port of the server's control. If it is empty, this
	// side is the server.
	Server    string
	LocalPort uint16 // of the control; on a client, 0 means any
	IPv6      bool   // the control uses IPv6 alone

	// Hints choose the endpoint. With no type, it is DGRAM if the provider has
	// that, and otherwise RDM.
	Hints weft.Info

	Sizes      []int // those beyond the provider's limit are left out
	Iterations int
	Tagged     bool
	Check      bool // fill and check the payloads

	// Listening is told a server's best match, once clients can connect.
	Listening func(weft.Info)

	Out io.Writer   // gets the table
	Log *log.Logger // gets each step
}

// DefaultSizes returns the sizes of a test that names none.
func DefaultSizes() []int { return []int{64, 256, 1 << 10, 4 << 10, 64 << 10, 1 << 20} }

// AllSizes returns the sizes that "all" stands for.
func AllSizes() []int {
	sizes := []int{0, 1}
	for size := 2; size <= 4<<20; size *= 2 {
		sizes = append(sizes, size, size+size/2)
	}
	return sizes
}

// A session is one side of a test in progress. A failure on the fabric sticks as one of its channel does.
type session struct {
	Config
	*channel
	feed    func() // the watchdog
	link    *control.Link
	payload payload
}

// Run carries out one test.
func Run(ctx context.Context, cfg Config) (err error) {
	s := &session{Config: cfg}
	// A refusal should not have to wait for the peer.
	infos, err := s.discover()
	if err != nil {
		return err
	}
	conn, err := s.meet(ctx, infos)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.channel = newChannel(ctx, conn, cancel)
	s.feed = startWatchdog(ctx, slices.Max(s.Sizes), cancel)

	if err = s.connect(ctx); s.link != nil {
		defer s.link.Close()
	}
	if err == nil {
		err = s.exchange(ctx)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *session) isClient() bool { return s.Server != "" }

// limit returns the longest size to test. Both sides must make the same of a standard
// list, and libfabric's udp provider takes every interface for Ethernet.
func (s *session) limit() int {
	const ethernet = 1472
	attr := s.link.Endpoint.Info().Endpoint
	if attr.Protocol == weft.ProtoUDP && (slices.Equal(s.Sizes, DefaultSizes()) || slices.Equal(s.Sizes, AllSizes())) {
		return min(attr.MaxMsgSize, ethernet)
	}
	return attr.MaxMsgSize
}

// exchange tests every size, and takes leave.
func (s *session) exchange(ctx context.Context) error {
	limit := s.limit()
	sizes := slices.DeleteFunc(slices.Clone(s.Sizes), func(size int) bool { return size > limit })
	if len(sizes) == 0 {
		return fmt.Errorf("size %d is more than the provider's limit of %d", s.Sizes[0], limit)
	}
	s.payload = newPayload(slices.Max(sizes), s.Check)
	text := heading
	for _, size := range sizes {
		s.Log.Printf("testing size %d", size)
		r := s.test(ctx, size)
		if s.err != nil {
			return fmt.Errorf("size %d: %w", size, s.err)
		}
		if _, err := io.WriteString(s.Out, text+r.String()); err != nil {
			return err
		}
		text = ""
	}
	s.Log.Print("taking leave")
	return s.finish(ctx)
}

func (s *session) test(ctx context.Context, size int) row {
	const question, answer = "q\x00", "a\x00" // these start both sides together
	first, second := s.receive, s.send
	if s.isClient() {
		first, second = s.send, s.receive
		s.write(question)
		s.expect(answer)
	} else {
		s.expect(question)
		s.write(answer)
	}
	start := time.Now()
	for i := 0; i < s.Iterations && s.err == nil; i++ {
		if s.err = first(ctx, size); s.err == nil {
			s.err = second(ctx, size)
		}
		s.feed()
	}
	elapsed := time.Since(start)
	return row{size, s.Iterations, s.shareCount(), elapsed}
}

// shareCount returns the number of messages that the client has received.
func (s *session) shareCount() int {
	const width, answer = 10, "cnt ok\x00"
	if s.isClient() {
		digits := strconv.Itoa(s.Iterations)
		s.write(digits + strings.Repeat("\x00", width-len(digits)))
		s.expect(answer)
		return s.Iterations
	}
	field := s.read(width)
	digits, _, _ := strings.Cut(string(field), "\x00")
	count, err := strconv.Atoi(digits)
	if err != nil || count < 0 {
		s.err = cmp.Or(s.err, fmt.Errorf("the client's count is %q", field))
	}
	s.write(answer)
	return count
}

func (s *session) op(buf []byte) weft.Op {
	const tag = 1234
	if s.Tagged {
		return weft.Op{Buf: buf, Tag: tag, Flags: weft.Tagged}
	}
	return weft.Op{Buf: buf}
}

func (s *session) send(ctx context.Context, size int) error {
	op := s.op(s.payload.next(size))
	op.Peer = s.link.Peer
	return s.link.Endpoint.SendOp(ctx, &op)
}

// receive takes any sender's message: a directed receive would dial a C peer
// that is not yet answering. The control tells of the peer's death instead.
func (s *session) receive(ctx context.Context, size int) error {
	op := s.op(s.payload.room[:size])
	got, err := s.link.Endpoint.RecvOp(ctx, &op)
	if errors.Is(err, weft.ErrTruncated) || err == nil && got.Len != size {
		return fmt.Errorf("received %d bytes; %s", got.Len+got.Overflow, sameFlags)
	}
	if err != nil {
		return err
	}
	return s.payload.verify(size)
}

// finish trades a last message, so that neither side closes too early.
func (s *session) finish(ctx context.Context) error {
	const fin = "fin\x00"
	out, in := s.op([]byte(fin)), s.op(make([]byte, len(fin)))
	out.Peer, out.Flags = s.link.Peer, out.Flags|weft.TransmitComplete
	// Both send at once, and neither may depend on the other's buffering.
	if _, err := s.link.Endpoint.SendRecv(ctx, &out, &in); err != nil {
		return fmt.Errorf("take leave: %w", err)
	}
	return nil
}
