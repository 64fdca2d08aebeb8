package model

import (
	"cmp"
	"errors"
	"slices"

	"github.com/weft-fabric/weft/internal/memory"
)

// pollsPerCopy is how often a queue is polled before its copies happen.
const pollsPerCopy = 3

type queue struct {
	device  *Device
	pending []batch
	polls   int
}

type batch struct {
	way    memory.Direction
	copies []memory.Copy
}

// NewQueue implements [memory.Device].
func (d *Device) NewQueue() (memory.Queue, error) { return &queue{device: d}, nil }

func (q *queue) Start(way memory.Direction, copies []memory.Copy) error {
	err := q.device.call(Start)
	if err != nil {
		copies = copies[:len(copies)/2]
	}
	q.pending = append(q.pending, batch{way, slices.Clone(copies)})
	return err
}

func (q *queue) Poll() (bool, error) {
	if q.polls++; q.polls < pollsPerCopy && len(q.pending) > 0 {
		return false, nil
	}
	return true, q.Wait()
}

func (q *queue) Wait() (err error) {
	for _, b := range q.pending {
		if failed := q.device.call(Finish); failed != nil {
			err = cmp.Or(err, failed)
		} else {
			err = cmp.Or(err, q.device.perform(b))
		}
	}
	q.pending, q.polls = nil, 0
	return err
}

func (q *queue) Close() {
	if len(q.pending) > 0 {
		panic("a queue was closed with copies under way")
	}
}

func (d *Device) perform(b batch) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range slices.Backward(b.copies) {
		to, dst, toErr := d.find(c.To, c.Len)
		from, src, fromErr := d.find(c.From, c.Len)
		if err := errors.Join(toErr, fromErr); err != nil {
			return err
		}
		if c.Len < 1 || (to.fd < 0) != (b.way == memory.ToHost) || (from.fd < 0) != (b.way == memory.ToDevice) {
			panic("a copy is empty, or does not go in its direction")
		}
		copy(dst, src)
	}
	return nil
}
