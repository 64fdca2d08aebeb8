package sim

import "bytes"

// Reserve implements [transport.Builder]. The room has any length, and is not blank.
func (c *conn) Reserve(n int) []byte {
	if c.t == nil || c.room != nil {
		panic("sim: room is asked of a connection that is closed or detached, or has given some")
	}
	w := c.w
	most := min(w.Net.Room, w.Net.Capacity-c.peer.in.size-len(c.built))
	if n > most || c.blocked || w.chance(w.Net.ShortWrite) {
		return nil
	}
	c.room = bytes.Repeat([]byte{0xa5}, n-1+w.part(most-n+1))
	return c.room
}

// Commit implements [transport.Builder].
func (c *conn) Commit(n int) {
	if c.t == nil {
		panic("sim: a commit to a connection that is closed or detached")
	}
	c.built = append(c.built, c.room[:n]...)
	clear(c.room)
	c.room = nil
}

func (c *conn) pushBuilt() {
	if len(c.built) > 0 && !c.process.dead && c.peer.in.end == nil {
		c.w.moved++
		c.peer.in.push(c.built, nil, c.w.arrival())
	}
	c.built = nil
}
