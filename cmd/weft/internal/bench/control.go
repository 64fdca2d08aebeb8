package bench

import (
	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/control"
)

// A run goes like this, with the middle part once for each pass:
//
//	client          server
//	request    ->
//	           <-   reply
//	crowd      ->   (one message from each further endpoint)
//	           <-   reply
//	order      ->
//	           <-   start
//	data      <->   data
//	end        ->   (of accesses, which the server does not see)
//	           <-   reply
//	order of 0 ->
const (
	tagRequest = 0x62656e6368_00 + iota
	tagOrder
	tagReply
	tagStart
	tagData
	tagEnd
	tagUnmatched // and up
)

// A request opens a run.
type request struct {
	Test  string `json:"test"`
	Size  int    `json:"size"`
	Crowd uint64 `json:"crowd"` // its tag, which is not that of another client's
	Options
}

// An order asks for a pass, or with a count of 0 ends the run.
type order struct {
	Count int `json:"count"`
}

// A reply answers a request, or reports on a pass. An error ends the run.
type reply struct {
	control.Status
	Region weft.RemoteRegion `json:"region,omitzero"`
	Allocs uint64            `json:"allocs"`
	Path   weft.Path         `json:"path,omitzero"` // in a run on device memory
}

func (request) Tag() uint64 { return tagRequest }
func (order) Tag() uint64   { return tagOrder }
func (reply) Tag() uint64   { return tagReply }
