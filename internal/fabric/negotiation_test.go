package fabric

import (
	"fmt"
	"testing"
)

type bits uint32

func (b bits) String() string { return fmt.Sprintf("%03b", uint32(b)) }

func TestGrantsAndRefusals(t *testing.T) {
	n := &Negotiation{Provider: "tcp"}
	check := func(got, want, refusal string) {
		t.Helper()
		if refusal != "" {
			refusal = "tcp: f: asked for " + refusal
		}
		if refused := Join(n.Refusals, "; "); got != want || refused != refusal {
			t.Errorf("granted %s and refused %q, want %s and %q", got, refused, want, refusal)
		}
		n.Refusals = nil
	}
	check(fmt.Sprint(n.Limit("f", 16, 16)), "16", "")
	check(fmt.Sprint(n.Limit("f", 17, 16)), "16", "17, on offer: at most 16")
	check(fmt.Sprint(n.Limit("f", -1, 16)), "16", "-1, on offer: 0 to 16")
	check(fmt.Sprint(n.Size("f", 0, 4, 16)), "4", "")
	check(fmt.Sprint(n.Size("f", 9, 4, 16)), "9", "")
	check(n.Name("f", " SHM ", "shm"), "shm", "")
	check(n.Name("f", " eth0 ", ""), "eth0", "")
	check(n.Name("f", "eth0", "shm"), "shm", "eth0, on offer: shm")
	check(GrantOneOf[bits](n, "f", 0, 2, 1, 2).String(), "010", "")
	check(GrantOneOf[bits](n, "f", 4, 2, 1, 2).String(), "100", "100, on offer: 001 or 010")
	check(GrantSet[bits](n, "f", 1, 3).String(), "011", "")
	check(GrantSet[bits](n, "f", 5, 3).String(), "011", "100, on offer: 011")
	check(RequireModes[bits](n, "f", 7, 2).String(), "010", "")
	check(RequireModes[bits](n, "f", 5, 2).String(), "010", "101, on offer: only with 010")
}
