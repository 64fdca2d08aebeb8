//go:build libfabric

package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/weft-fabric/weft"
)

// A restartWatch ends a team's calls once another process has a member's address. An endpoint dials
// afresh, so a call would wait for ever for that process, which knows nothing of the group.
type restartWatch struct {
	team   *team
	visits map[int]context.Context // by rank, of those to which the meeting has connected

	mu    sync.Mutex  // guards the rest
	timer *time.Timer // nil until the first call
	runs  bool
}

// lookEvery is how often a call that has not ended looks for restarts.
const lookEvery = 100 * time.Millisecond

func (t *team) watchRestarts() *restartWatch {
	w := &restartWatch{team: t, visits: map[int]context.Context{}}
	for rank, peer := range t.peers {
		if _, err := t.link.Path(peer); err == nil {
			w.visits[rank] = t.link.PeerContext(peer)
		}
	}
	return w
}

func (w *restartWatch) start() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.runs = true; w.timer == nil {
		w.timer = time.AfterFunc(lookEvery, w.look)
	} else {
		w.timer.Reset(lookEvery)
	}
}

func (w *restartWatch) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.runs = false
	w.timer.Stop()
}

// look passes over a member that has merely left, since it may have done its part.
func (w *restartWatch) look() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.runs {
		return
	}
	for rank, visit := range w.visits {
		if now := w.team.link.PeerContext(w.team.peers[rank]); now != visit && now.Err() == nil {
			w.team.cancel(refusal(weft.ErrConnReset, fmt.Sprintf("member %d has restarted or lost its connection", rank)))
			return
		}
	}
	w.timer.Reset(lookEvery)
}
