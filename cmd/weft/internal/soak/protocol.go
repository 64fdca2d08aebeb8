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

// A report is a line of JSON from a member. One of its pointers is set.
type report struct {
	Traffic Traffic // since its last report
	Round   *roundReport
	Fault   *faultReport
	Usage   *Usage
}

// A roundReport answers an order: a whole round with the peer has been made since.
type roundReport struct {
	Serial int
	Peer   id
}

type faultReport struct {
	Kind   Kind
	Peer   id
	Detail string
}
