#include "../harness.h"

enum { BRIEF_MS = 20 };

#define TIMES_OUT(call, want) do { \
	long start = now_ms(); \
	EQUAL(call, want); \
	CHECK(now_ms() - start >= BRIEF_MS - 1); \
} while (0)

static void timeouts(enum fi_wait_obj wait)
{
	cq_attr.wait_obj = wait;
	open_pair();
	struct fid_eq *eq = open_eq();
	struct fid_cntr *counter = open_counter();
	struct fi_cq_tagged_entry entry;
	uint32_t event;
	EQUAL(fi_cq_sread(b.rx, &entry, 1, NULL, 0), -FI_EAGAIN);
	EQUAL(fi_eq_sread(eq, &event, &entry, sizeof entry, 0, 0), -FI_EAGAIN);
	EQUAL(fi_cntr_wait(counter, 1, 0), -FI_ETIMEDOUT);
	OK(fi_cntr_wait(counter, 0, 0));
	TIMES_OUT(fi_cq_sread(b.rx, &entry, 1, NULL, BRIEF_MS), -FI_EAGAIN);
	TIMES_OUT(fi_eq_sread(eq, &event, &entry, sizeof entry, BRIEF_MS, 0), -FI_EAGAIN);
	TIMES_OUT(fi_cntr_wait(counter, 1, BRIEF_MS), -FI_ETIMEDOUT);
	exchange(a, b);

	/* A timeout of zero still reads what is there. */
	OK(fi_recv(b.ep, NULL, 0, NULL, ANY, CTX(1)));
	OK(fi_inject(a.ep, NULL, 0, b.addr));
	while (fi_cq_sread(b.rx, &entry, 1, NULL, 0) == -FI_EAGAIN)
		usleep(1000);
	EQUAL(entry.op_context, 1);
}

static void *read_for_ever(void *cq)
{
	return CTX(fi_cq_sread(cq, &(struct fi_cq_tagged_entry){0}, 1, NULL, -1));
}

static pthread_t sleeper(struct fid_cq *cq)
{
	pthread_t thread;
	OK(pthread_create(&thread, NULL, read_for_ever, cq));
	usleep(BRIEF_MS * 1000);
	return thread;
}

static void woken_by_message(void)
{
	open_pair();
	OK(fi_recv(b.ep, NULL, 0, NULL, ANY, NULL));
	void *result;
	pthread_t thread = sleeper(b.rx);
	OK(fi_inject(a.ep, NULL, 0, b.addr));
	OK(pthread_join(thread, &result));
	EQUAL(result, 1);
}

/* A signal ends one read, even if it comes first: its sender cannot tell which it does. */
static void signaled(void)
{
	open_pair();
	void *result;
	pthread_t thread = sleeper(b.rx);
	OK(fi_cq_signal(b.rx));
	OK(pthread_join(thread, &result));
	EQUAL(result, -FI_EAGAIN);
	OK(fi_cq_signal(b.rx));
	EQUAL(read_for_ever(b.rx), -FI_EAGAIN);
	TIMES_OUT(fi_cq_sread(b.rx, &(struct fi_cq_tagged_entry){0}, 1, NULL, BRIEF_MS), -FI_EAGAIN);
	exchange(a, b);
}

int main(void)
{
	RUN(timeouts, FI_WAIT_UNSPEC);
	RUN(timeouts, FI_WAIT_FD);
	RUN(timeouts, FI_WAIT_YIELD);
	RUN(woken_by_message);
	RUN(signaled);
}
