package wire

import (
	"reflect"
	"testing"
)

// expecting returns a parser for which each frame is the first, with send 77
// unacknowledged and read 99 unanswered.
func expecting(bigEndian bool) parser[Frame] {
	return func(f *Frame, b []byte) (int, error) {
		c := NewCompat(bigEndian)
		c.Append(nil, &Frame{Kind: Message, Flags: WantAck, ID: 77})
		c.Append(nil, &Frame{Kind: Message, Flags: Remote, ID: 99, Access: access(Read)})
		return c.Parse(f, b)
	}
}

const capturedAck = "03 00 00 00 02 00 10 00 10 00*7"

// The captures are of fi_pingpong 2.6.0 on x86-64.
var compatFrames = []struct {
	name, hex string
	bigEndian bool
	frame     Frame
}{
	{"captured ping", "03 01 00 00 00 00 18 00 1c 00*7 d2 04 00*6", false, Frame{Kind: Message, Flags: Tagged, Size: 4, Tag: 1234}},
	{"captured fin", "03 01 04 00 00 00 18 00 1c 00*7 d2 04 00*6", false, Frame{Kind: Message, Flags: Tagged | WantAck, Size: 4, Tag: 1234}},
	{"captured ack", capturedAck, false, Frame{Kind: Done, ID: 77}},
	{"captured RTS", "03 05 00 00 01 00 20 00 20 00*7 d2 04 00*6 20 4e 00*6", false, Frame{Kind: Offer, Flags: Tagged, ID: 1, Tag: 1234, Length: 20000}},
	{"captured data", "03 07 00 00 01 00 10 00 30 4e 00*6", false, Frame{Kind: Data, ID: 1, Size: 20000}},
	{"untagged with data", "03 00 0100 00 00 18 00 19 00*7 0d 00*7", false, Frame{Kind: Message, Flags: HasData, Size: 1, Data: 13}},
	{"commit flag", "03 00 0800 00 00 10 00 10 00*7", false, Frame{Kind: Message, Flags: WantAck}},
	{"stale bytes and unknown flags", "09 00 00ff 00 c3 10 5a 10 00*7", false, Frame{Kind: Message}},
	{"surplus words", "03 01 0000 00 00 78 00 7a 00*7 0c 00*7 ff*96", false, Frame{Kind: Message, Flags: Tagged, Size: 2, Tag: 12}},
	{"data has no data word", "03 07 0500 01 00 10 00 11 00*7", false, Frame{Kind: Data, ID: 1, Size: 1}},
	{"read of nothing", "03 02 0000 00 00 10 00 10 00*7", false, Frame{Kind: Message, Flags: Remote, Access: access(Read)}},
	{"read", "03 02 0000 00 04 70 00 70 00*7" + countingHex(false), false, Frame{Kind: Message, Flags: Remote, Access: access(Read, counting...)}},
	{"read has no data word or ack", "03 02 0500 00 01 28 00 28 00*7 01 00*7 02 00*7 03 00*7", false, Frame{Kind: Message, Flags: Remote, Access: access(Read, counting[0])}},
	{"response", "03 03 0000 00 00 10 00 15 00*7", false, Frame{Kind: Message, Flags: Answer, Size: 5, Tag: 99}},
	{"response that echoes its request", "03 03 0500 00 04 10 00 15 00*7", false, Frame{Kind: Message, Flags: Answer, Size: 5, Tag: 99}},
	{"write", "03 04 0000 00 01 28 00 2a 00*7 01 00*7 02 00*7 03 00*7", false, Frame{Kind: Message, Flags: Remote, Size: 2, Access: access(Write, counting[0])}},
	{"longest write", "03 04 0900 00 04 78 00 92 00*7 0d 00*7" + countingHex(false), false, Frame{Kind: Message, Flags: Remote | HasData | WantAck, Size: 26, Data: 13, Access: access(Write, counting...)}},
	{"big-endian write", "03 04 0001 00 04 78 00 00*7 92 00*7 0d" + countingHex(true), true, Frame{Kind: Message, Flags: Remote | HasData, Size: 26, Data: 13, Access: access(Write, counting...)}},
	{"big-endian message", "03 01 0005 00 00 20 00 00*7 24 00*7 0d 00*7 0c", true, Frame{Kind: Message, Flags: Tagged | HasData | WantAck, Size: 4, Data: 13, Tag: 12}},
	{"big-endian RTS", "03 05 0001 fe 00 28 00 00*7 28 00*7 0d 00*7 0c 00*6 4e20", true, Frame{Kind: Offer, Flags: Tagged | HasData, ID: 254, Data: 13, Tag: 12, Length: 20000}},
	{"big-endian ack", "03 00 0000 02 00 10 00 00*7 10", true, Frame{Kind: Done, ID: 77}},
}

var badCompatFrames = []badInput{
	{"03 00 0000 00 00 0f 00 10 00*7", "header length 15"},
	{"03 00 0000 00 00 79 00 79 00*7", "header length 121"},
	{"03 00 0000 00 00 10 00 0f 00*7", "frame size 15"},
	{"03 00 0000 00 00 10 00 ff*8", "frame size"},
	{"03 01 0000 00 00 10 00 20 00*7 00*16", "header too short"},
	{"03 00 0100 00 00 17 00 17 00*7 00*7", "header too short"},
	{"03 05 0000 01 00 18 00 18 00*7 00*8", "header too short"},
	{"03 05 0000 01 00 20 00 20 00*7 00*8 ff*8", "length"},
	{"03 05 0000 01 00 20 00 21 00*7 00*16", "payload on op 5"},
	{"03 00 0000 02 00 10 00 11 00*7", "payload on op 0"},
	{"03 02 0000 00 00 10 00 11 00*7", "payload on op 2"},
	{"03 02 0000 00 02 28 00 28 00*7 00*24", "header too short"},
	{"03 04 0100 00 01 28 00 28 00*7 00*24", "header too short"},
	{"03 02 0000 00 05 78 00 78 00*7 00*104", "access"},
	{"03 04 0000 00 ff 78 00 78 00*7 00*104", "access"},
	{"03 04 0000 00 01 28 00 28 00*7 00*8 ff*8 00*8", "length"},
	{"03 06 0000 01 00 10 00 10 00*7", "unexpected op 6"},
	{"03 08 0000 00 00 10 00 10 00*7", "unexpected op 8"},
}

func TestCompatParse(t *testing.T) {
	for _, test := range compatFrames {
		t.Run(test.name, func(t *testing.T) { wantParse(t, expecting(test.bigEndian), unhex(t, test.hex), test.frame) })
	}
}

func TestCompatViolations(t *testing.T) { wantViolations(t, expecting(false), badCompatFrames) }

func TestCompatAppend(t *testing.T) {
	ping := Frame{Kind: Message, Flags: Tagged, Size: 4, Tag: 1234}
	fin := Frame{Kind: Message, Flags: Tagged | WantAck, Size: 4, Tag: 1234}
	full := Frame{Kind: Message, Flags: Tagged | HasData | WantAck, Size: 4, Data: 13, Tag: 12}
	read := Frame{Kind: Message, Flags: Remote, Access: access(Read, counting...)}
	write := Frame{Kind: Message, Flags: Remote | HasData | WantAck, Size: 26, Data: 13, Access: access(Write, counting...)}
	for _, test := range []struct {
		name      string
		bigEndian bool
		frames    []Frame
		hex       string
	}{
		{"captured exchange", false, []Frame{ping, fin, {Kind: Done}}, `
			03 01 00 00 00 00 18 00 1c 00*7 d2 04 00*6
			03 01 04 00 00 00 18 01 1c 00*7 d2 04 00*6
			03 00 00 00 02 00 10 02 10 00*7`},
		{"captured CTS", false, []Frame{{Kind: Message, Flags: Answer}, {Kind: Clear, ID: 1}}, `
			03 03 00 00 00 00 10 00 10 00*7
			03 06 00 00 01 00 10 01 10 00*7`},
		{"data before tag", false, []Frame{full}, "03 01 0500 00 00 20 00 24 00*7 0d 00*7 0c 00*7"},
		{"big-endian", true, []Frame{full}, "03 01 0005 00 00 20 00 00*7 24 00*7 0d 00*7 0c"},
		{"read", false, []Frame{read}, "03 02 0000 00 04 70 00 70 00*7" + countingHex(false)},
		{"response names nothing", false, []Frame{{Kind: Message, Flags: Answer, Size: 5, Tag: 99}}, "03 03 0000 00 00 10 00 15 00*7"},
		{"data before segments", false, []Frame{write}, "03 04 0500 00 04 78 00 92 00*7 0d 00*7" + countingHex(false)},
		{"big-endian write", true, []Frame{write}, "03 04 0005 00 04 78 00 00*7 92 00*7 0d" + countingHex(true)},
		{"Weft's own kinds", false, []Frame{{Kind: Ping}, {Kind: Pong}, {Kind: Refuse}, {Kind: Abort}, {Kind: Grant}, {Kind: Bye}, {Kind: Message}}, "03 00*5 10 00 10 00*7"},
	} {
		t.Run(test.name, func(t *testing.T) {
			var b []byte
			c := NewCompat(test.bigEndian)
			for _, f := range test.frames {
				b = c.Append(b, &f)
			}
			wantBytes(t, b, unhex(t, test.hex))
		})
	}
}

func TestCompatAcksNameSendsInOrder(t *testing.T) {
	c, ack := NewCompat(false), unhex(t, capturedAck)
	var sent, acked uint64
	// The backlog grows and then drains, through many compactions and a wrap of the sequence byte.
	for round := range 41 {
		for range 40 - round {
			sent++
			c.Append(nil, &Frame{Kind: Message})
			if b := c.Append(nil, &Frame{Kind: Message, Flags: WantAck, ID: sent}); b[7] != byte(2*sent-1) {
				t.Fatalf("frame %d has sequence byte %d", 2*sent-1, b[7])
			}
		}
		for range round {
			var f Frame
			acked++
			if _, err := c.Parse(&f, ack); err != nil || f.ID != acked {
				t.Fatalf("got id %d, %v; want %d", f.ID, err, acked)
			}
		}
	}
	wantViolations(t, c.Parse, []badInput{{capturedAck, "nothing waits for"}})
}

func TestCompatResponsesAndAcksAreCountedApart(t *testing.T) {
	const response = "03 03 0000 00 00 10 00 10 00*7"
	c := NewCompat(false)
	for id := uint64(1); id < 6; id += 2 {
		c.Append(nil, &Frame{Kind: Message, Flags: Remote, ID: id, Access: access(Read)})
		c.Append(nil, &Frame{Kind: Message, Flags: Remote | WantAck, ID: id + 1, Access: access(Write)})
	}
	for _, id := range []uint64{2, 4, 1, 3, 6, 5} {
		text, want := capturedAck, Frame{Kind: Done, ID: id}
		if id%2 == 1 {
			text, want = response, Frame{Kind: Message, Flags: Answer, Tag: id}
		}
		var got Frame
		if _, err := c.Parse(&got, unhex(t, text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
	}
	wantViolations(t, c.Parse, []badInput{{response, "nothing waits for"}, {capturedAck, "nothing waits for"}})
}
