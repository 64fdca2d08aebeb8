package engine

// A Poster posts several requests under one hold of the lock. Their sends share
// system calls, or records of shared memory.
type Poster struct{ e *Endpoint }

// Post takes the lock, until End.
func (e *Endpoint) Post() (Poster, error) {
	if !e.enabled.Load() {
		return Poster{}, errNotEnabled
	}
	e.w.Lock()
	return Poster{e}, nil
}

// Send is PostSend. It may change r.
func (p Poster) Send(r *Request) error {
	r.Flags |= More
	_, err := p.e.send(r, postedCall)
	return err
}

// Recv is PostRecv.
func (p Poster) Recv(r *Request) error {
	_, err := p.e.recv(r, postedCall)
	return err
}

// End lets the sends leave.
func (p Poster) End() {
	p.e.w.ReleaseHeld()
	p.e.w.Unlock()
}
