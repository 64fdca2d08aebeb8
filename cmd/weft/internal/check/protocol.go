package check

import (
	"time"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

// A session goes like this, with the middle part once for each case:
//
//	client              server
//	order          ->
//	notes         <->   notes, as the scripts have it
//	verdict       <->   verdict
//	empty order    ->
const (
	tagOrder = 0x636865636b_00 + iota
	tagNote
	tagVerdict
)

// An order asks for a case by its name, or with none ends the session.
type order struct {
	Case    string        `json:"case,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

// A note says that its sender has come to a point in its script.
type note struct {
	Serial int               `json:"serial"` // of the case, since one that fails may leave notes unread
	Addr   weft.Address      `json:"addr,omitzero"`
	Region weft.RemoteRegion `json:"region,omitzero"`
}

// A verdict says how a case has gone at one side.
type verdict struct {
	control.Status
	Lack bool `json:"lack,omitempty"` // the error is a reason to skip the case
	Late bool `json:"late,omitempty"` // it timed out
}

func (order) Tag() uint64   { return tagOrder }
func (note) Tag() uint64    { return tagNote }
func (verdict) Tag() uint64 { return tagVerdict }
