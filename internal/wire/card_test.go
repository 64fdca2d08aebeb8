package wire

import (
	"net/netip"
	"strings"
	"testing"
)

var cards = []struct {
	hex     string
	version uint8 // of the Hello
	card    Card
}{
	{"01 00 a8 43 00 00 2d b0", 0, Card{Version: CardRendezvous, Port: 43075, PID: 11696}},
	{"81 01 a8 43 11 22 33 44", 0, Card{Version: CardAgreed, Features: CardFirewall, Port: 43075, PID: 0x11223344}},
	{"01 02 04 03 00 00 00 01", 0, Card{Version: 1, Features: 2, Port: 0x403, PID: 1}}, // too short to be ofi_rxm's
	{"01 00 1b 58 00 00 00 05 0201 00*6 0403 00*6 0605 00*37 613a31", 2, Card{Version: 1, Port: 7000, PID: 5, Nonce: 0x102, Stale: 0x304, Context: 0x506, Name: "a:1"}},
	{
		"00*8 01 00*17 aa 00*14 bb 00*10 ffff c0000201 409c 581b 01", 2,
		Card{Nonce: 1, Proof: Proof{0: 0xaa, 15: 0xbb}, Source: netip.MustParseAddrPort("192.0.2.1:40000"), Listens: 7000, Open: true},
	},
	{
		"00*8 8877665544332211 00*10 4e72c9f855ff4e8a55193acf76dcb203 20010db8 00*11 01 409c 0000 00", 2,
		Card{Nonce: goldenNonce, Proof: goldenTicket.Prove(false, goldenNonce), Source: netip.MustParseAddrPort("[2001:db8::1]:40000")},
	},
	{"00*8 01 00*54 61*193", 2, Card{Nonce: 1, Name: strings.Repeat("a", MaxName)}},
}

func TestCardBytes(t *testing.T) {
	for _, test := range cards {
		b := unhex(t, test.hex)
		wantBytes(t, test.card.Bytes(), b)
		if got, err := ParseCard(&Hello{Version: test.version, Private: b}); got != test.card || err != nil {
			t.Errorf("%s: got %+v, %v", test.hex, got, err)
		}
	}
}

func TestCardFromLibfabricIgnoresSurplus(t *testing.T) {
	got, err := ParseCard(&Hello{Private: unhex(t, cards[0].hex+" ff*40")})
	if got != cards[0].card || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestCardViolations(t *testing.T) {
	for version, inputs := range [][]badInput{
		{{"", "not an RDM"}, {"01*7", "not an RDM"}, {"01 02 04 03 00*20", "ofi_rxm"}},
		{{"01*8", "not an RDM"}, {"01*62", "not an RDM"}},
	} {
		wantViolations(t, func(_ *Hello, b []byte) (int, error) {
			_, err := ParseCard(&Hello{Version: uint8(version), Private: b})
			return 0, err
		}, inputs)
	}
}
