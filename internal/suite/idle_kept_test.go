//go:build unix

package suite

import (
	"slices"
	"sync"
	"testing"

	"github.com/weft-fabric/weft"
)

// fill connects the first count spokes, and returns their numbers.
func (h *hub) fill(count int, connect func(spoke int)) (spokes []int) {
	h.t.Helper()
	for i := range count {
		connect(i)
		spokes = append(spokes, i)
	}
	h.awaitConnected(spokes)
	return spokes
}

// wantNoRoom checks that a late spoke can neither be dialed nor call, and that the others stay connected.
func (h *hub) wantNoRoom(late int, kept []int) {
	h.t.Helper()
	h.list(late)
	wantFailure(h.t, h.Send(bounded(h.t), h.handles[late], 0, nil), weft.ErrBusy, false)
	h.tell(late, spokeSend)
	outcome := childHear[faultOutcome](h.spokes.childPipe)
	wantEqual(h.t, outcome.Text, outcome.Code, weft.ErrConnRefused)
	h.awaitConnected(kept)
}

// wantInTouch trades a message each way with each of the spokes.
func (h *hub) wantInTouch(spokes []int) {
	h.t.Helper()
	for _, i := range spokes {
		h.sendTo(i)
		h.hearFrom(i)
	}
	h.wantNoDepartures()
}

func TestConnectionIsKeptIfItsCallerCannotBeDialed(t *testing.T) {
	faultEachKind(t, func(t *testing.T, k kind) {
		h := newHub(t, k, limitedSetup)
		for range hubLimit {
			h.add(weft.Address{}, k.vacant(t))
		}
		late := h.addPlain()
		kept := h.fill(hubLimit, h.hearFrom)
		h.wantNoRoom(late, kept)
		h.wantInTouch(kept)
	}, weft.RDM)
}

func TestConnectionThatCannotBeDialedAgainIsPassedOverForTheNextOldest(t *testing.T) {
	faultEachKind(t, func(t *testing.T, k kind) {
		h := newHub(t, k, limitedSetup)
		h.add(weft.Address{}, k.vacant(t))
		for range hubLimit + 1 {
			h.addPlain()
		}
		h.fill(hubLimit, h.hearFrom)
		h.hearFrom(8)
		h.awaitConnected([]int{0, 2, 3, 4, 5, 6, 7, 8})
		h.sendTo(9)
		h.awaitConnected([]int{0, 3, 4, 5, 6, 7, 8, 9})
		h.wantInTouch([]int{0, 1, 2})
	}, weft.RDM)
}

func TestConnectionIsKeptIfItsPeerCannotDialBack(t *testing.T) {
	faultEachKind(t, func(t *testing.T, k kind) {
		h := newHub(t, k, func() setup {
			return setup{info: weft.Info{Src: k.vacant(t)}, config: weft.Config{MaxPeers: hubLimit, Advertise: k.vacant(t)}}
		})
		for range hubLimit + 1 {
			h.addPlain()
		}
		kept := h.fill(hubLimit, h.sendTo)
		h.wantNoRoom(hubLimit, kept)
		h.wantInTouch(kept)
	}, weft.RDM)
}

func TestConnectionIsKeptWhileSomethingWaitsOnIt(t *testing.T) {
	long := faultPattern(1, large)
	waits := map[string]struct{ begin, end func(h *hub, i int) }{
		"receive_at_hub": {
			func(h *hub, i int) {
				h.recv(h.t, weft.Op{Peer: h.handles[i], Buf: make([]byte, large), Tag: faultLast, Flags: weft.Tagged})
			},
			func(h *hub, i int) {
				h.have(i, spokePostSend)
				wantBytes(h.t, h.succeed(h.t, 1)[0].Buf, long)
				h.have(i, spokeReap)
			},
		},
		"receive_at_spoke": {
			func(h *hub, i int) { h.have(i, spokePostRecv) },
			func(h *hub, i int) {
				check(h.t, h.Send(bounded(h.t), h.handles[i], faultLast, nil))
				h.have(i, spokeReap)
			},
		},
		"send_at_hub": {
			func(h *hub, i int) {
				h.send(h.t, weft.Op{Peer: h.handles[i], Buf: long, Tag: faultLast, Flags: weft.Tagged})
			},
			func(h *hub, i int) {
				h.have(i, spokeReceiveLong)
				h.succeed(h.t, 1)
			},
		},
		"send_at_spoke": {
			func(h *hub, i int) { h.have(i, spokePostSend) },
			func(h *hub, i int) {
				wantBytes(h.t, must(h.Recv(bounded(h.t), h.handles[i], faultLast, make([]byte, large)))(h.t).Buf, long)
				h.have(i, spokeReap)
			},
		},
	}
	faultAtOnce(t, faultKinds(t, weft.RDM), func(t *testing.T, k kind) {
		var wg sync.WaitGroup
		defer wg.Wait()
		for name, wait := range waits {
			test := func(t *testing.T) {
				const late, freed = hubLimit, 3
				h := newHub(t, k, limitedSetup)
				for range hubLimit + 1 {
					h.addPlain()
				}
				kept := h.fill(hubLimit, func(i int) {
					h.sendTo(i)
					wait.begin(h, i)
				})
				h.wantNoRoom(late, kept)

				wait.end(h, freed)
				kept = slices.Delete(kept, freed, freed+1)
				h.sendTo(late)
				h.awaitConnected(append(slices.Clone(kept), late))
				for _, i := range kept {
					wait.end(h, i)
				}
				h.wantNoDepartures()
			}
			wg.Go(func() { t.Run(name, test) })
		}
	})
}
