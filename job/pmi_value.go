package job

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/weft-fabric/weft"
)

// pmiValue returns c as the launcher stores it: the version, then the address and the
// ticket in hexadecimal, since launchers differ in the characters that they let through.
func (c contact) pmiValue() string {
	return fmt.Sprintf("%d-%x-%x", version, c.Addr.String(), c.Ticket[:])
}

// parsePMIValue never quotes value, which holds a ticket.
func parsePMIValue(value string) (c contact, err error) {
	fields := strings.Split(value, "-")
	theirs, err := strconv.ParseUint(fields[0], 10, 8)
	if len(fields) == 1 && value != "" {
		theirs, err = 1, nil // which had no number
	}
	if err == nil && theirs != version {
		return c, errVersion("it", uint8(theirs), "this rank")
	}
	if err == nil && len(fields) == 3 {
		addr, err := hex.DecodeString(fields[1])
		if err == nil && c.Addr.UnmarshalText(addr) == nil && c.Ticket.UnmarshalText([]byte(fields[2])) == nil && c.whole() {
			return c, nil
		}
	}
	return contact{}, errorf(weft.ErrProtocol, "the launcher holds no address and ticket for it")
}
