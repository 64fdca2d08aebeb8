package list

import "container/heap"

// maxSpare bounds the room that a heap keeps after a burst.
const maxSpare = 8192

// A Heap yields its elements by rising key, and those of one key in the order added. Like a
// List it links them by nodes of their own, and can remove any. The zero value is empty.
type Heap[T any] struct {
	nodes []*HeapNode[T]
	added uint64
}

// A HeapNode puts its Value in at most one heap at a time.
type HeapNode[T any] struct {
	Value *T
	Key   uint64
	order uint64
	place int // its index plus one, or zero
}

func (n *HeapNode[T]) before(m *HeapNode[T]) bool {
	return n.Key < m.Key || n.Key == m.Key && n.order < m.order
}

// Len returns the number of nodes.
func (h *Heap[T]) Len() int { return len(h.nodes) }

// Has reports whether n is linked. It must be in h or in no heap.
func (*Heap[T]) Has(n *HeapNode[T]) bool { return n.place != 0 }

// Due returns the first value if its key is at most limit, and otherwise nil.
func (h *Heap[T]) Due(limit uint64) *T {
	if len(h.nodes) == 0 || h.nodes[0].Key > limit {
		return nil
	}
	return h.nodes[0].Value
}

// Push adds v by its node n, which must be in no heap.
func (h *Heap[T]) Push(n *HeapNode[T], v *T, key uint64) {
	h.added++
	n.Value, n.Key, n.order = v, key, h.added
	heap.Push((*heapOrder[T])(h), n)
}

// Drop removes n, unless it is in no heap.
func (h *Heap[T]) Drop(n *HeapNode[T]) {
	if n.place != 0 {
		heap.Remove((*heapOrder[T])(h), n.place-1)
	}
}

// A heapOrder is a Heap as package heap wants it.
type heapOrder[T any] Heap[T]

func (h *heapOrder[T]) Len() int           { return len(h.nodes) }
func (h *heapOrder[T]) Less(i, j int) bool { return h.nodes[i].before(h.nodes[j]) }

func (h *heapOrder[T]) Swap(i, j int) {
	h.nodes[i], h.nodes[j] = h.nodes[j], h.nodes[i]
	h.nodes[i].place, h.nodes[j].place = i+1, j+1
}

func (h *heapOrder[T]) Push(x any) {
	n, _ := x.(*HeapNode[T])
	h.nodes = append(h.nodes, n)
	n.place = len(h.nodes)
}

func (h *heapOrder[T]) Pop() any {
	last := len(h.nodes) - 1
	n := h.nodes[last]
	if n.place, h.nodes[last], h.nodes = 0, nil, h.nodes[:last]; last == 0 && cap(h.nodes) > maxSpare {
		h.nodes = nil
	}
	return n
}
