//go:build libfabric

// Keeps Go's monitor thread asleep while a C thread polls.
//
// To Go, a thread that keeps calling in is one goroutine that never yields. After 10 ms
// the monitor takes its processor away, and then wakes every 20 µs for a while, which
// costs a process that is bound to one core about 5%. Yielding before that is cheaper.

#include <time.h>

#include "entry.h"

enum { YIELD_AFTER_NS = 7000000, AWAY_NS = 20000000 };

__thread unsigned weft_polls;

void weft_yield_if_due(void)
{
	static __thread int64_t last;
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	int64_t now = t.tv_sec * 1000000000 + t.tv_nsec, since = now - last;
	if (since < YIELD_AFTER_NS)
		return;
	last = now;
	// A thread that has been away for longer has lost its processor already.
	if (since < AWAY_NS && !weft_forked)
		weftYield();
}
