package soak

import (
	"fmt"

	"github.com/weft-fabric/weft"
)

// Members is the number of processes, each in a seat that has one address.
const Members = 4

// anchor is the seat whose member is never killed.
const anchor = 0

// An id names one incarnation. Its successor's is higher by Members, and may wrap.
type id uint16

func (i id) seat() int      { return int(i % Members) }
func (i id) String() string { return fmt.Sprintf("%c%d", 'A'+i.seat(), i/Members) }

// An order is a line of JSON to a member. Orders and reports go by pipes, so
// that they do not depend on what is being tested.
type order struct {
	Serial int
	Self   id
	IDs    [Members]id // who is alive
	Addrs  [Members]weft.Address
	Secret uint64 // makes the keys of regions

	Measure bool // asks for a Usage, and nothing else
}

// A report is a line of JSON from a member. It has one of Answers, Fault and Usage.
type report struct {
	Traffic Traffic // since its last report
	Peer    id      // whom Answers or Fault is about
	Answers int     // the serial of an order, since which a whole round has been made
	Fault   *Fault
	Usage   *Usage
}
