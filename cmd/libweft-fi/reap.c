//go:build libfabric

// Reads a completion queue ahead for callers that take few entries at a time, since
// entering Go costs more than the entries do.

#include <sched.h>
#include <stdatomic.h>

#include "entry.h"

enum { AHEAD = 32 };

struct queue {
	struct object self;
	atomic_flag busy;    // guards changes to the rest
	atomic_bool blocked; // a caller has waited, and would not be woken for what is kept here
	atomic_size_t left;
	size_t next;
	fi_addr_t from[AHEAD];
	char entries[AHEAD * sizeof(struct cq_entry)] __attribute__((aligned(8)));
};

const size_t weft_cq_size = sizeof(struct queue);

// hand_out returns -FI_EAGAIN if the caller has to enter Go.
static ssize_t hand_out(struct queue *q, void *buf, size_t count, fi_addr_t *from)
{
	size_t left = atomic_load_explicit(&q->left, memory_order_relaxed), stride = q->self.stride;
	size_t n = count < left ? count : left;
	if (n == 0)
		return left ? 0 : -FI_EAGAIN;
	memcpy(buf, q->entries + q->next * stride, n * stride);
	if (from)
		memcpy(from, q->from + q->next, n * sizeof *from);
	q->next += n;
	atomic_store_explicit(&q->left, left - n, memory_order_relaxed);
	return n;
}

ssize_t weft_read_cq(struct object *self, void *buf, size_t count, fi_addr_t *from, int timeout)
{
	struct queue *q = (struct queue *)self;
	bool few = count > 0 && count < AHEAD / 2;
	if (!self->stride || (!q->left && (q->blocked || (!few && !timeout))))
		return weftReadCQ(self->handle, buf, count, from, timeout);

	while (atomic_flag_test_and_set_explicit(&q->busy, memory_order_acquire))
		sched_yield();
	if (timeout)
		q->blocked = true;
	ssize_t n = hand_out(q, buf, count, from);
	bool refills = n == -FI_EAGAIN && few && !q->blocked;
	if (refills && (n = weftReadCQ(self->handle, q->entries, AHEAD, q->from, 0)) > 0) {
		q->next = 0;
		atomic_store_explicit(&q->left, n, memory_order_relaxed);
		n = hand_out(q, buf, count, from);
	}
	atomic_flag_clear_explicit(&q->busy, memory_order_release);
	return refills || n != -FI_EAGAIN ? n : weftReadCQ(self->handle, buf, count, from, timeout);
}
