#include "../harness.h"

/* The address of an empty buffer may be anything: Rust's is 1. Go's runtime may abort
 * if it finds that on a stack that it moves, as it does a new thread's. */
static void *send_nothing(void *unused)
{
	OK(fi_recv(b.ep, CTX(1), 0, NULL, ANY, CTX(2)));
	OK(fi_send(a.ep, CTX(1), 0, NULL, b.addr, CTX(3)));
	DONE(a.tx, CTX(3));
	EQUAL(DONE(b.rx, CTX(2)).len, 0);
	return NULL;
}

static void empty_buffers(void)
{
	pthread_t thread;
	open_pair();
	OK(pthread_create(&thread, NULL, send_nothing, NULL));
	OK(pthread_join(thread, NULL));
}

/* Counts that would wrap round are refused. */
static void huge_counts(void)
{
	hints->caps |= FI_RMA | FI_ATOMIC;
	open_pair();
	uint64_t word = 0, one = 1;
	open_region(&word, sizeof word, FI_REMOTE_WRITE, 7);
	struct fi_msg_rma write = {&(struct iovec){&one, 8}, NULL, 1, b.addr, &(struct fi_rma_iov){0, 8, 7}, SIZE_MAX};
	EQUAL(fi_writemsg(a.ep, &write, 0), -FI_EINVAL);
	struct fi_rma_ioc wraps = {0, (1ULL << 61) + 1, 7};
	struct fi_msg_atomic sum = {&(struct fi_ioc){&one, 1}, NULL, 1, b.addr, &wraps, 1, FI_UINT64, FI_SUM};
	EQUAL(fi_atomicmsg(a.ep, &sum, 0), -FI_EINVAL);
	exchange(a, b);
	EQUAL(word, 0);
}

int main(void)
{
	RUN(empty_buffers);
	RUN(huge_counts);
}
