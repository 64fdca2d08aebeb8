package memory

import (
	"errors"
	"sync"
	"time"
)

// keepFor is about how long an allocation stays open without use. Opening one takes far longer than
// most copies, but while it is open its memory is not free, even if its owner has freed it.
const keepFor = time.Second

// openings is of the process, as is a driver's table of open handles.
var openings openingCache

// An openingCache has the allocations of other processes that are open here.
type openingCache struct {
	mu       sync.Mutex
	byOrigin map[origin]map[uint64]*opening // and then by ID
}

// An origin is a process, and the device here that reads its memory.
type origin struct {
	process uint64
	device  Device
}

type opening struct {
	Allocation         // as its owner has it
	addr       uintptr // here
	err        error   // is remembered too, since failing is as slow
	users      int
	idle       bool // it has not been used since the last sweep
}

var errFreed = errors.New("the peer's buffer has been freed")

// open returns the opening of a, with one more user.
func (c *openingCache) open(from origin, a Allocation, h *Handle) (*opening, error) {
	if from.process == process { // which cannot open its own
		if now, err := from.device.Allocation(a.Base); err != nil || now != a {
			return nil, errFreed
		}
		return &opening{Allocation: a, addr: a.Base}, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.byOrigin[from][a.ID]
	if o == nil {
		o = c.add(from, a, h)
	}
	if o.err != nil {
		return nil, o.err
	}
	o.users++
	return o, nil
}

func (c *openingCache) add(from origin, a Allocation, h *Handle) *opening {
	if c.byOrigin == nil {
		c.byOrigin = map[origin]map[uint64]*opening{}
		time.AfterFunc(keepFor, c.sweep)
	}
	if c.byOrigin[from] == nil {
		c.byOrigin[from] = map[uint64]*opening{}
	}
	// What was at these addresses has been freed, and a driver may not open the new while the old is open.
	for _, old := range c.byOrigin[from] {
		if old.users == 0 && old.Base < a.Base+uintptr(a.Size) && a.Base < old.Base+uintptr(old.Size) {
			c.close(from, old)
		}
	}
	o := &opening{Allocation: a}
	o.addr, o.err = from.device.Open(h)
	c.byOrigin[from][a.ID] = o
	return o
}

func (c *openingCache) close(from origin, o *opening) {
	if delete(c.byOrigin[from], o.ID); o.err == nil {
		from.device.Close(o.addr)
	}
}

func (c *openingCache) release(all []*opening) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range all {
		o.users--
		o.idle = false
	}
}

// sweep closes what has not been used for a whole period. It runs while c has a table.
func (c *openingCache) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for from, all := range c.byOrigin {
		for _, o := range all {
			if o.idle && o.users == 0 {
				c.close(from, o)
			}
			o.idle = true
		}
		if len(all) == 0 {
			delete(c.byOrigin, from)
		}
	}
	if len(c.byOrigin) == 0 {
		c.byOrigin = nil
	} else {
		time.AfterFunc(keepFor, c.sweep)
	}
}
