package job

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// registerOf returns one for three ranks that has heard the lines of text, each from
// another caller. All that came before have gone, or none.
func registerOf(t *testing.T, text []byte, gone bool) *register {
	own := contact{expect.Value(weft.ParseAddress("shm://zero"))(t), weft.Ticket{1}}
	r, from := newRegister(entry{Size: 3, Claimant: "zero", contact: own}, func(claim, contact) bool { return gone }), weft.Peer(0)
	for line := range bytes.Lines(text) {
		if from++; !r.closed() {
			r.enter(from, entryTag, line)
		}
	}
	return r
}

const someTicket = "000102030405060708090a0b0c0d0e0f"

func claimText(rank int, claimant, name string) string {
	return fmt.Sprintf(`{"rank":%d,"size":3,"claimant":%q,"addr":"shm://%s","ticket":%q}`+"\n", rank, claimant, name, someTicket)
}

var (
	restarted = claimText(1, "a", "old") + claimText(1, "b", "new") + claimText(2, "c", "two")
	gaveUp    = strings.Replace(claimText(1, "a", "one"), "}", `,"quit":110}`, 1)
)

func TestRankRestartsDuringRollCall(t *testing.T) {
	r := registerOf(t, []byte(restarted), true)
	answer := r.roll()
	if contacts := expect.Value(answer.outcome(t.Context(), 3))(t); contacts[1].Addr.String() != "shm://new" {
		t.Errorf("got %v", contacts)
	}
	if slices.Contains(r.callers(), 1) {
		t.Error("the tickets go to the claimant that was replaced")
	}
}

func TestRankCallsAgain(t *testing.T) {
	answer := registerOf(t, []byte(claimText(1, "a", "one")+claimText(1, "a", "one")+claimText(2, "c", "two")), false).roll()
	expect.Value(answer.outcome(t.Context(), 3))(t)
}

func TestFailedRollHasNoTickets(t *testing.T) {
	for text, want := range map[string]string{
		restarted: "two processes have rank 1",
		claimText(2, "a", "same") + claimText(2, "b", "same"): "two processes have rank 2",
		claimText(1, "a", "one") + claimText(0, "b", "zero"):  "two processes have rank 0",
		gaveUp: "rank 2 never arrived",
	} {
		answer := registerOf(t, []byte(text), false).roll()
		if _, err := answer.outcome(t.Context(), 3); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if sent := string(expect.Value(json.Marshal(answer))(t)); strings.Contains(sent, "ticket") || strings.Contains(sent, someTicket) {
			t.Errorf("rank 0 sends %s", sent)
		}
	}
}

func FuzzRoll(f *testing.F) {
	f.Add([]byte(restarted), true)
	f.Add([]byte(restarted), false)
	f.Add([]byte(gaveUp), true)
	f.Add([]byte(`{"missing":[1],"quitter":2,"class":125}`), true)
	f.Fuzz(func(t *testing.T, text []byte, gone bool) {
		r := registerOf(t, text, gone)
		sent := r.roll()
		_, err := sent.outcome(t.Context(), 3)
		if err == nil && !r.closed() || err != nil && sent.Contacts != nil || r.claims[0].Addr.String() != "shm://zero" {
			t.Fatalf("the register has become %+v", r)
		}
		var answer roll
		if json.Unmarshal(text, &answer) != nil {
			return
		}
		if contacts, err := answer.outcome(t.Context(), 3); err == nil && len(contacts) != 3 || err != nil && err.Error() == "" {
			t.Fatalf("got %v, %v", contacts, err)
		}
	})
}
