package progress

import "github.com/weft-fabric/weft/internal/list"

// A Task is a connection, as its worker sees it.
//
// Handling an event never writes. It queues frames and schedules the task, which is served
// before the lock is released. So a batch of arrivals costs one write, and no state is
// changed under a caller further up the stack.
type Task struct {
	Server interface{ Serve() }

	sentPass                              uint64 // the pass of its last send that was not held, plus one
	inDirty, inHeld, inBacklog, inDelayed list.Node[Task]
}

// Schedule has t served before the lock is released.
func (w *Worker) Schedule(t *Task) {
	w.calm = false
	w.dirty.Add(&t.inDirty, t)
}

// Postpone has t, which has had its turn, served in the next pass.
func (w *Worker) Postpone(t *Task) { w.backlog.Add(&t.inBacklog, t) }

// IsPostponed reports whether t has had its turn in this pass.
func (w *Worker) IsPostponed(t *Task) bool { return w.backlog.Has(&t.inBacklog) }

// Delay has t served within so many passes. It declines unless those are sure to come soon.
func (w *Worker) Delay(t *Task, passes uint64) bool {
	if !w.polled.Load() {
		return false
	}
	if w.delayed.Empty() || w.passes+passes < w.delayUntil {
		w.delayUntil = w.passes + passes
	}
	w.delayed.Add(&t.inDelayed, t)
	return true
}

// IsDelayed reports whether t still waits after a Delay.
func (w *Worker) IsDelayed(t *Task) bool { return w.delayed.Has(&t.inDelayed) }

// Undelay undoes Delay.
func (w *Worker) Undelay(t *Task) { w.delayed.Drop(&t.inDelayed) }

// Forget keeps t from being served.
func (w *Worker) Forget(t *Task) {
	w.dirty.Drop(&t.inDirty)
	w.held.Drop(&t.inHeld)
	w.backlog.Drop(&t.inBacklog)
	w.Undelay(t)
}

func (w *Worker) flush()          { serveAll(&w.dirty) }
func (w *Worker) releaseDelayed() { serveAll(&w.delayed) }

func serveAll(tasks *list.List[Task]) {
	for !tasks.Empty() {
		tasks.Pop().Server.Serve()
	}
}
