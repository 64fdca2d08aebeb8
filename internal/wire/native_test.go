package wire

import (
	"encoding/hex"
	"math"
	"math/bits"
	"testing"

	"github.com/weft-fabric/weft/internal/errno"
)

var frames = []struct {
	name, hex string
	frame     Frame
}{
	{"empty message", "01 00*15", Frame{Kind: Message}},
	{"tagged message", "01 01 0000 00001000 8877665544332211", Frame{Kind: Message, Flags: Tagged, Size: MaxPayload, Tag: 0x1122334455667788}},
	{"message with data", "01 02 0000 05000000 00*8 0d 00*7", Frame{Kind: Message, Flags: HasData, Size: 5, Data: 13}},
	{"message with ack", "01 04 0000 05000000 00*8 0e 00*7", Frame{Kind: Message, Flags: WantAck, Size: 5, ID: 14}},
	{"message with all", "01 07 0000 05000000 0c 00*7 0d 00*7 0e 00*7", Frame{Kind: Message, Flags: Tagged | HasData | WantAck, Size: 5, Tag: 12, Data: 13, ID: 14}},
	{"offer", "02 01 0000 00010000 0c 00*7 0e 00*7 00000040 00*4", Frame{Kind: Offer, Flags: Tagged, Size: 256, Tag: 12, ID: 14, Length: 1 << 30}},
	{"short offer", "02 08 00*14 0e 00*7 41 00*7", Frame{Kind: Offer, Flags: Short, ID: 14, Length: 65}},
	{
		"direct offer", "02 17 00*6 0c 00*7 0d 00*7 0e 00*7 0f 00*7 10 00*7 11 00*7 12 00*7",
		Frame{Kind: Offer, Flags: Tagged | HasData | WantAck | Direct, Tag: 12, Data: 13, ID: 14, Length: 15, Addr: 16, Guard: 17, Block: 18},
	},
	{
		"sourced offer", "02 90 00*14 0e 00*7 0f 00*7 00*8 11 00*7 00*8 03 00*7 616263",
		Frame{Kind: Offer, Flags: Direct | Sourced, ID: 14, Length: 15, Guard: 17, Source: []byte("abc")},
	},
	{
		"write", "01 26 0000 05000000 01000001 00*4 0d 00*7 0e 00*7 21 00*7 05 00*7 8877665544332211",
		Frame{Kind: Message, Flags: Remote | HasData | WantAck, Size: 5, Tag: 0x01000001, Data: 13, ID: 14, Access: access(Write, Segment{Addr: 33, Len: 5, Key: 0x1122334455667788})},
	},
	{
		"read", "01 20 00*6 02000002 00*4 0e 00*7 01 00*7 02 00*7 03 00*7 04 00*7 05 00*7 06 00*7",
		Frame{Kind: Message, Flags: Remote, Tag: 0x02000002, ID: 14, Access: access(Read, counting[:2]...)},
	},
	{"read of nothing", "01 20 00*6 02 00*7 0e 00*7", Frame{Kind: Message, Flags: Remote, Tag: 2, ID: 14, Access: access(Read)}},
	{
		"atomic", "01 24 0000 02000000 03130301 00*4 0e 00*7 01 00*7 02 00*7 03 00*7",
		Frame{Kind: Message, Flags: Remote | WantAck, Size: 2, Tag: 0x01031303, ID: 14, Access: &Access{Atomic, 19, 3, 1, [MaxSegments]Segment{counting[0]}, nil}},
	},
	{
		"fetch", "01 20 0000 04000000 040c0201 00*4 0e 00*7 01 00*7 02 00*7 03 00*7",
		Frame{Kind: Message, Flags: Remote, Size: 4, Tag: 0x01020c04, ID: 14, Access: &Access{Fetch, 12, 2, 1, [MaxSegments]Segment{counting[0]}, nil}},
	},
	{
		"longest header", "02 36 00*6 01000004 00*4 0d 00*7 0e 00*7 1a 00*7 10 00*7 11 00*7 12 00*7" + countingHex(false),
		Frame{Kind: Offer, Flags: Remote | Direct | HasData | WantAck, Tag: 0x04000001, Data: 13, ID: 14, Length: 26, Addr: 16, Guard: 17, Block: 18, Access: access(Write, counting...)},
	},
	{"answer", "01 40 0000 05000000 0e 00*7", Frame{Kind: Message, Flags: Answer, Size: 5, Tag: 14}},
	{"offered answer", "02 40 0000 00010000 0e 00*7 0f 00*7 00000040 00*4", Frame{Kind: Offer, Flags: Answer, Size: 256, Tag: 14, ID: 15, Length: 1 << 30}},
	{"clear", "03 00*7 0e 00*7 12 00*7 13 00*7 14 00*7", Frame{Kind: Clear, ID: 14, Reply: 18, Offset: 19, Length: 20}},
	{"data", "04 00 0000 03020100 12 00*7", Frame{Kind: Data, Size: 0x10203, ID: 18}},
	{"padded data", "04 00 0100 03020100 12 00*55", Frame{Kind: Data, Padded: true, Size: 0x10203, ID: 18}},
	{"padded message", "01 03 0100 05000000 0c 00*7 0d 00*47", Frame{Kind: Message, Flags: Tagged | HasData, Padded: true, Size: 5, Tag: 12, Data: 13}},
	{
		"padded header that needs none", "01 20 0100 00*4 02000002 00*4 0e 00*7 01 00*7 02 00*7 03 00*7 04 00*7 05 00*7 06 00*7",
		Frame{Kind: Message, Flags: Remote, Padded: true, Tag: 0x02000002, ID: 14, Access: access(Read, counting[:2]...)},
	},
	{"done", "05 00*7 0e 00*7", Frame{Kind: Done, ID: 14}},
	{"abort", "06 00*7 0e 00*7", Frame{Kind: Abort, ID: 14}},
	{"grant", "07 00*7 20000000 00200000", Frame{Kind: Grant, Credit: Credit{Headers: InitialHeaders, Bytes: InitialBytes}}},
	{"recall", "08 00*15", Frame{Kind: Recall}},
	{"return", "09 00*7 01000000 ffffff7f", Frame{Kind: Return, Credit: Credit{Headers: 1, Bytes: math.MaxInt32}}},
	{"ping", "0a 00*15", Frame{Kind: Ping}},
	{"pong", "0b 00*7 0201 00*6", Frame{Kind: Pong, ID: 0x102}},
	{"confirm", "0c 00*15", Frame{Kind: Confirm}},
	{"bye", "0d 00*7 0201 00*6", Frame{Kind: Bye, ID: 0x102}},
	{"refuse", "0e 00*7 0f 00*7 0a01 00*6", Frame{Kind: Refuse, ID: 15, Code: errno.NoKey}},
	{"ask", "0f 00*7 0807060504030201", Frame{Kind: Ask, ID: 0x0102030405060708}},
	{"tell", "10 00*7 07 00*7 20 00*7 0004 00*6 00100000007f0000 8877665544332211 09 00*7 0183 00*6",
		Frame{Kind: Tell, ID: 7, Place: Place{Base: 32, Len: 1024, Served: Exists | 3, Direct: 1, Addr: 0x7f0000001000, Key: 0x1122334455667788, Block: 9}}},
	{"tell of no region", "10 00*7 07 00*55", Frame{Kind: Tell, ID: 7}},
	{
		"read of blocks", "01 20 00*6 02000001 02000000 0e 00*7 10 00*7 30 00*7 03 00*7 38 00*7 08 00*7 10 00*7 04 00*7",
		Frame{Kind: Message, Flags: Remote, Tag: 0x201000002, ID: 14, Access: withBlocks(access(Read, Segment{Addr: 16, Len: 48, Key: 3}), 56, 8, 16, 4)},
	},
	{"revoke", "11 00*7 07 00*7", Frame{Kind: Revoke, ID: 7}},
	{"release", "12 00*7 07 00*7", Frame{Kind: Release, ID: 7}},
	{"rest", "13 00*7 02 00*7", Frame{Kind: Rest, ID: RestUrgent}},
	{"rest agreed", "13 00*7 01 00*7", Frame{Kind: Rest, ID: RestAgreed}},
	{"stay", "14 00*7 01 00*7", Frame{Kind: Stay, ID: StayUndialable}},
	{"halt", "15 00*15", Frame{Kind: Halt}},
	{"halted", "16 00*15", Frame{Kind: Halted}},
}

var badFrames = []badInput{
	{"00*16", "frame kind 0"},
	{"17 00*15", "frame kind 23"},
	{"10 00*23 ff*8 00*32", "length"},
	{"01 00 0000 01001000 00*8", "payload size 1048577"},
	{"04 00 0000 ffffffff 00*8", "payload size"},
	{"01 08 00*14", "frame flags"},
	{"01 10 00*30", "frame flags"},
	{"02 80 00*38", "frame flags"},
	{"02 90 00*54 81 00*7", "source of size 129"},
	{"02 d0 00*54 0140 00*6", "source of size 16385"},
	{"05 01 00*14", "frame flags"},
	{"01 00 0200 00*12", "frame flags"},
	{"01 01 0080 00*12", "frame flags"},
	{"03 00 0000 01000000 00*32", "payload on frame kind 3"},
	{"0d 00 0000 01000000 00*8", "payload on frame kind 13"},
	{"02 00 0000 02000000 00*16 01 00*7", "shorter than its payload"},
	{"02 00*23 00*7 80", "length"},
	{"02 10 0000 01000000 00*16 01 00*31", "direct offer with payload"},
	{"03 00*23 ff*8 00*8", "length"},
	{"03 00*31 ff*8", "length"},
	{"01 20 00*22", "access 0"},
	{"01 20 00*6 05 00*15", "access 5"},
	{"01 20 00*6 01000005 00*132", "access"},
	{"01 20 00*6 01000000 0102 00*10", "access"},
	{"01 20 00*6 03000000 01 00*27", "access"},
	{"01 20 00*6 02000001 00*20 00*7 80 00*8", "length"},
	{"0e 20 00*22", "frame flags"},
	{"0e 00 0000 01000000 00*16", "payload on frame kind 14"},
	{"0e 00*15 ff*8", "length"},
}

func TestFrameBytes(t *testing.T) {
	seen := map[Kind]bool{}
	for _, test := range frames {
		f := test.frame
		seen[f.Kind] = true
		t.Run(test.name, func(t *testing.T) {
			b := unhex(t, test.hex)
			wantBytes(t, Append([]byte{0xaa}, &f), append([]byte{0xaa}, b...))
			wantParse(t, Parse, b, f)
			wantPlainToAgree(t, append(b, make([]byte, f.Size)...))
			if f.Kind == Message && !f.Padded && f.Flags&^(Tagged|HasData) == 0 {
				var head, want [MaxPlain]byte
				PutPlain(&head, f.Flags, f.Size, f.Tag, f.Data)
				wantBytes(t, head[:PlainSize(f.Flags)], b)
				copy(want[:], b)
				wantBytes(t, head[:], want[:]) // a payload may lie behind it already
			}
		})
	}
	if len(seen) != int(kinds)-1 {
		t.Errorf("only %d of %d kinds have golden bytes", len(seen), kinds-1)
	}
}

func TestRoundTripOfEveryFlag(t *testing.T) {
	for _, kind := range []Kind{Message, Offer} {
		for i := range int(kind.flags()) + 1 {
			flags := Flags(i)
			if flags&^kind.flags() != 0 {
				continue
			}
			f := Frame{Kind: kind, Flags: flags, Size: 3, Tag: math.MaxUint64}
			if flags&Remote != 0 {
				f.Tag, f.Access = 0x01ffff04, &Access{Fetch, 255, 255, 1, [MaxSegments]Segment{{1<<59 | 5, 1<<63 | 6, math.MaxInt}}, nil}
			}
			if flags&HasData != 0 {
				f.Data = 1<<63 | 1
			}
			if kind == Offer || flags&(WantAck|Remote) != 0 {
				f.ID = 1<<62 | 2
			}
			if kind == Offer {
				f.Length = math.MaxInt
			}
			if flags&Direct != 0 {
				f.Size, f.Addr, f.Guard, f.Block = 0, 1<<61|3, 1<<60|4, 1<<58|7
			}
			if flags&Sourced != 0 {
				f.Source = []byte("source")
			}
			if b := Append(nil, &f); bits.OnesCount8(uint8(flags&(Tagged|Remote|Answer))) > 1 || flags&(Sourced|Direct) == Sourced {
				wantViolations(t, Parse, []badInput{{hex.EncodeToString(b), "frame flags"}})
			} else {
				wantParse(t, Parse, b, f)
			}
		}
	}
}

// wantPlainToAgree checks that ParsePlain takes just the whole, plain frames, and reads them as Parse does.
func wantPlainToAgree(t *testing.T, b []byte) {
	t.Helper()
	var f Frame
	n, _ := Parse(&f, b)
	plain := n > 0 && f.Kind == Message && !f.Padded && f.Flags&^(Tagged|HasData) == 0 && n+f.Size <= len(b)
	flags, tag, start, end := ParsePlain(b)
	if (end > 0) != plain || plain && (flags != f.Flags || start != n || end != n+f.Size || tag != f.Tag ||
		flags&HasData != 0 && PlainData(b) != f.Data) {
		t.Fatalf("%.40x: got flags %d and bytes %d to %d; Parse finds %+v", b, flags, start, end, f)
	}
}

func TestParsePlainOfEveryPrefixAndFlippedBit(t *testing.T) {
	b := append(Append(nil, &Frame{Kind: Message, Flags: Tagged, Size: 3, Tag: 7}), "one and some more"...)
	for at := range b {
		wantPlainToAgree(t, b[:at:at])
		for bit := range 8 {
			b[at] ^= 1 << bit
			wantPlainToAgree(t, b)
			b[at] ^= 1 << bit
		}
	}
}

func TestFrameViolations(t *testing.T) { wantViolations(t, Parse, badFrames) }

func TestCost(t *testing.T) {
	for size, want := range map[int]int{0: 0, 64: 0, 65: 65, MaxPayload: MaxPayload} {
		if got := Cost(size); got != want {
			t.Errorf("Cost(%d) = %d, want %d", size, got, want)
		}
	}
}
