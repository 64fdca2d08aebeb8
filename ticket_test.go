package weft_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
)

const ticketText = "abcdef000102030405060708090a0bff"

var someTicket = weft.Ticket{0xab, 0xcd, 0xef, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0xff}

func TestTicketText(t *testing.T) {
	if text, err := someTicket.MarshalText(); string(text) != ticketText || err != nil {
		t.Errorf("got %q, %v; want %q", text, err, ticketText)
	}
	for _, text := range []string{ticketText, strings.ToUpper(ticketText), " \t" + ticketText + "\r\n"} {
		var got weft.Ticket
		if err := got.UnmarshalText([]byte(text)); got != someTicket || err != nil {
			t.Errorf("%q: got %x, %v", text, got[:], err)
		}
	}
}

func TestBadTicketTextChangesAndShowsNothing(t *testing.T) {
	for _, text := range []string{
		"", "ticket", ticketText[:30], ticketText[:31], ticketText + "00", ticketText[:31] + "g", ticketText[:16] + " " + ticketText[16:],
	} {
		got := weft.Ticket{7}
		err := got.UnmarshalText([]byte(text))
		if got != (weft.Ticket{7}) || !errors.Is(err, weft.ErrInvalid) || !strings.Contains(err.Error(), "32 hexadecimal digits") ||
			strings.Contains(err.Error(), ticketText[:6]) {
			t.Errorf("%q: got %x, %v", text, got[:], err)
		}
	}
}

func TestNewTicketsDiffer(t *testing.T) {
	if a, b := weft.NewTicket(), weft.NewTicket(); a == b || a == (weft.Ticket{}) {
		t.Errorf("got %x and %x", a[:], b[:])
	}
}

func TestTicketIsPrintedAndLoggedWithoutItsSecret(t *testing.T) {
	for ticket, want := range map[weft.Ticket]string{someTicket: "ticket", {}: "no ticket"} {
		var log strings.Builder
		slog.New(slog.NewJSONHandler(&log, nil)).Info("", "shown", ticket)
		for text, part := range map[string]string{
			fmt.Sprintf("<%v>", ticket):                     "<" + want + ">",
			fmt.Sprintf("%+v", weft.Config{Ticket: ticket}): " Ticket:" + want + " ",
			log.String(): `"shown":"` + want + `"`,
		} {
			if !strings.Contains(text, part) {
				t.Errorf("%s lacks %s", text, part)
			}
		}
	}
}
