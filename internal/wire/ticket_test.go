package wire

import "testing"

var goldenTicket = Ticket{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}

const goldenNonce = 0x1122334455667788

func TestProofBytes(t *testing.T) {
	// These are from Python's hmac.
	for answer, text := range map[bool]string{false: "4e72c9f855ff4e8a55193acf76dcb203", true: "61dae38d8779a9246e19d42aa131f540"} {
		proof, none := goldenTicket.Prove(answer, goldenNonce), Ticket{}.Prove(answer, goldenNonce)
		wantBytes(t, proof[:], unhex(t, text))
		wantBytes(t, none[:], unhex(t, "00*16"))
	}
}

func TestProofServesOneTicketRoleAndNonce(t *testing.T) {
	right := goldenTicket.Prove(false, goldenNonce)
	if !goldenTicket.Accepts(right, false, goldenNonce) {
		t.Error("the right proof is refused")
	}
	altered := right
	altered[len(altered)-1] ^= 1
	for name, proof := range map[string]Proof{
		"none":             {},
		"an altered one":   altered,
		"an answer's":      goldenTicket.Prove(true, goldenNonce),
		"another nonce's":  goldenTicket.Prove(false, goldenNonce+1),
		"another ticket's": Ticket{1}.Prove(false, goldenNonce),
	} {
		if goldenTicket.Accepts(proof, false, goldenNonce) {
			t.Errorf("%s is accepted", name)
		}
		if !(Ticket{}).Accepts(proof, false, goldenNonce) {
			t.Errorf("%s is refused where there is no ticket", name)
		}
	}
}
