package bench

import (
	"fmt"

	"github.com/weft-fabric/weft"
)

// The most that a client may ask for.
const (
	MaxSize      = 1 << 30 // also of a working set
	MaxCount     = 1_000_000_000
	MaxPeers     = 10_000 // of each kind
	MaxUnmatched = 10_000
	MaxBlocks    = 1 << 22 // of one transfer
)

// CUDA is the Memory of a run on each side's first GPU.
const CUDA = "cuda"

// Options vary a test. The zero value is its plain form. Both sides follow them.
type Options struct {
	Alloc      bool `json:"alloc,omitempty"`       // the buffers come from weft.Alloc
	Mapped     bool `json:"mapped,omitempty"`      // the server's region comes from AllocRegion
	Blocks     int  `json:"blocks,omitempty"`      // each access is a transfer of shuffled blocks of this size
	Blocking   bool `json:"blocking,omitempty"`    // blocking calls stand in for posts and polls
	Bidir      bool `json:"bidir,omitempty"`       // both sides send at once
	Verify     bool `json:"verify,omitempty"`      // every byte of every message is checked
	WorkingSet int  `json:"working_set,omitempty"` // the bytes in which each side's buffers take turns
	Peers      int  `json:"peers,omitempty"`       // the client's endpoints that take turns, if not one
	IdlePeers  int  `json:"idle_peers,omitempty"`  // its further ones, which only connect
	Unmatched  int  `json:"unmatched,omitempty"`   // receives that each side posts in vain

	Memory string `json:"memory,omitempty"` // [CUDA] to have both sides' payloads on a device
}

// Check fails unless t can be run with o.
func (o *Options) Check(t *Test) error {
	for _, n := range []struct {
		name         string
		value, limit int
	}{
		{"working set", o.WorkingSet, MaxSize}, {"blocks", o.Blocks, MaxSize}, {"peers", o.Peers, MaxPeers},
		{"idle peers", o.IdlePeers, MaxPeers}, {"unmatched", o.Unmatched, MaxUnmatched},
	} {
		if n.value < 0 || n.value > n.limit {
			return fmt.Errorf("%s: %d is not from 0 to %d", n.name, n.value, n.limit)
		}
	}
	switch {
	case o.Memory != "" && o.Memory != CUDA:
		return fmt.Errorf("unknown memory %.32q", o.Memory)
	case o.Memory != "" && t.way == weft.Atomic:
		return fmt.Errorf("%s does not take --memory %s, since atomics are for host memory", t.Name, o.Memory)
	case o.Memory != "" && (o.Alloc || o.Mapped || o.Blocking || o.rotates()):
		return fmt.Errorf("--memory %s goes with none of --alloc, --mapped, --blocking, --peers, --verify and --working-set", o.Memory)
	case t.way != 0 && (o.Bidir || o.rotates()):
		return fmt.Errorf("%s takes none of --bidir, --peers, --verify and --working-set, which are for messages", t.Name)
	case t.way == 0 && o.Mapped:
		return fmt.Errorf("%s has no region, and does not take --mapped", t.Name)
	case o.Blocks > 0 && (t.way == 0 || t.way == weft.Atomic):
		return fmt.Errorf("%s does not take --blocks, which is for write and read", t.Name)
	}
	return nil
}

// rotates reports whether one message is handled differently from the next.
func (o *Options) rotates() bool { return o.Verify || o.WorkingSet > 0 || o.Peers > 1 }
