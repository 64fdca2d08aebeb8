// Package list implements doubly linked lists whose nodes live inside their
// elements, so that linking allocates nothing.
package list

// A Node links its Value into at most one list at a time.
type Node[T any] struct {
	next, prev *Node[T]
	Value      *T
}

// Next returns the node after n, or nil.
func (n *Node[T]) Next() *Node[T] { return n.next }

// A List is a queue with removal from anywhere. The zero value is empty.
type List[T any] struct {
	head, tail *Node[T]
}

// Empty reports whether l has no nodes.
func (l *List[T]) Empty() bool { return l.head == nil }

// Head returns the first node, or nil.
func (l *List[T]) Head() *Node[T] { return l.head }

// First returns the value of the first node, or nil.
func (l *List[T]) First() *T {
	if l.head == nil {
		return nil
	}
	return l.head.Value
}

// Has reports whether n is linked. It must be in l or in no list.
func (l *List[T]) Has(n *Node[T]) bool { return n.prev != nil || l.head == n }

// Push appends v by its node n, which must be in no list.
func (l *List[T]) Push(n *Node[T], v *T) {
	n.Value, n.prev = v, l.tail
	if l.tail == nil {
		l.head = n
	} else {
		l.tail.next = n
	}
	l.tail = n
}

// PushFront is Push at the other end.
func (l *List[T]) PushFront(n *Node[T], v *T) {
	n.Value, n.next = v, l.head
	if l.head == nil {
		l.tail = n
	} else {
		l.head.prev = n
	}
	l.head = n
}

// Insert adds v before the node next, or with nil at the end.
func (l *List[T]) Insert(n *Node[T], v *T, next *Node[T]) {
	switch next {
	case nil:
		l.Push(n, v)
	case l.head:
		l.PushFront(n, v)
	default:
		n.Value, n.prev, n.next = v, next.prev, next
		next.prev.next, next.prev = n, n
	}
}

// Add is Push unless n is in l already.
func (l *List[T]) Add(n *Node[T], v *T) {
	if !l.Has(n) {
		l.Push(n, v)
	}
}

// Remove unlinks n, which must be in l.
func (l *List[T]) Remove(n *Node[T]) {
	if n.prev == nil {
		l.head = n.next
	} else {
		n.prev.next = n.next
	}
	if n.next == nil {
		l.tail = n.prev
	} else {
		n.next.prev = n.prev
	}
	n.next, n.prev = nil, nil
}

// Drop is Remove unless n is in no list.
func (l *List[T]) Drop(n *Node[T]) {
	if l.Has(n) {
		l.Remove(n)
	}
}

// Pop unlinks the first node and returns its value, or nil.
func (l *List[T]) Pop() *T {
	n := l.head
	if n == nil {
		return nil
	}
	l.Remove(n)
	return n.Value
}

// All yields the values in order. The loop body may remove the node that it
// was given, but no other.
func (l *List[T]) All(yield func(*T) bool) {
	for n := l.head; n != nil; {
		next := n.next
		if !yield(n.Value) {
			return
		}
		n = next
	}
}
