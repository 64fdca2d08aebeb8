package rma

import "slices"

// A Server serves accesses under a lock of its own.
type Server interface {
	// Recall returns once no peer's device uses r. If r is closed, it also ends the accesses
	// to it, and drops it from the server's cache. No lock is held.
	Recall(r *Region, closed bool)
}

// A Cache holds the regions that one server has used. Serving an access so takes no
// lock but the server's own, which guards the cache, and closing a region visits those servers.
type Cache struct {
	Server Server
	byKey  map[tableKey]*Region
	last   *Region
}

// A tableKey tells apart the regions of domains that share a server.
type tableKey struct {
	table *Table
	key   uint64
}

// Find returns the region of a key in t, or nil.
func (c *Cache) Find(t *Table, key uint64) *Region {
	if r := c.last; r != nil && r.Key == key && r.table == t {
		return r
	}
	if c.last = c.byKey[tableKey{t, key}]; c.last != nil {
		return c.last
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.byKey[key]
	if r != nil {
		if c.byKey == nil {
			c.byKey = map[tableKey]*Region{}
		}
		c.byKey[tableKey{t, key}], r.caches = r, append(r.caches, c)
	}
	return r
}

// Drop forgets r.
func (c *Cache) Drop(r *Region) {
	delete(c.byKey, tableKey{r.table, r.Key})
	c.last = nil
}

// Clear keeps long-lived regions from holding on to a server that has stopped.
func (c *Cache) Clear() {
	for _, r := range c.byKey {
		r.table.mu.Lock()
		r.caches = slices.DeleteFunc(r.caches, func(other *Cache) bool { return other == c })
		r.table.mu.Unlock()
	}
	c.byKey, c.last = nil, nil
}
