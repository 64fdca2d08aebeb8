/* Messages that are flagged FI_MORE. */
#include "../harness.h"

enum { MANY = 300, THREADS = 4, MORE = FI_MORE | FI_COMPLETION };

static uint64_t out[MANY], in[MANY];

static ssize_t send_more(struct fid_ep *ep, size_t i, fi_addr_t to)
{
	out[i] = i + 1000;
	return fi_tsendmsg(ep, TAGGED(&out[i], 8, .addr = to, .tag = 7, .data = i, .context = CTX(i + 1)), MORE | FI_REMOTE_CQ_DATA);
}

static ssize_t recv_more(size_t i, uint64_t tag)
{
	return fi_trecvmsg(b.ep, TAGGED(&in[i], 8, .addr = ANY, .tag = tag, .context = CTX(i + 1)), MORE);
}

static void arrives(size_t receive, size_t send)
{
	EQUAL(DONE(b.rx, CTX(receive + 1)).data, send);
	EQUAL(in[receive], send + 1000);
}

/* Nothing follows the last of either kind, and some go through an alias. */
static void keep_their_order(void)
{
	struct fid_ep *alias;
	open_pair();
	OPEN(alias, fi_ep_alias(a.ep, &alias, FI_TRANSMIT));
	for (size_t i = 0; i < MANY; i++) {
		OK(recv_more(i, 7));
		OK(send_more(i % 50 == 20 ? alias : a.ep, i, b.addr));
	}
	for (size_t i = 0; i < MANY; i++) {
		arrives(i, i);
		DONE(a.tx, CTX(i + 1));
	}
}

static void bad_address_fails_alone(void)
{
	open_pair();
	exchange(a, b);
	OK(send_more(a.ep, 0, b.addr));
	ssize_t refused = send_more(a.ep, 1, 99);
	OK(send_more(a.ep, 2, b.addr));
	size_t failures = refused != 0;
	for (size_t left = 3 - failures; left > 0; left--) {
		struct fi_cq_err_entry e = next(a.tx).entry;
		EQUAL(e.err != 0, e.op_context == CTX(2));
		failures += e.err != 0;
	}
	EQUAL(failures, 1);
	OK(recv_more(0, 7));
	OK(recv_more(1, 7));
	arrives(0, 0);
	arrives(1, 2);
}

static void can_be_canceled(void)
{
	open_pair();
	for (size_t i = 0; i < 3; i++)
		OK(recv_more(i, 7));
	OK(fi_cancel(&b.ep->fid, CTX(2)));
	ENDS(b.rx, CTX(2), FI_ECANCELED);
}

static void outlast_their_address(void)
{
	open_pair();
	exchange(a, b);
	for (size_t i = 0; i < 3; i++)
		OK(send_more(a.ep, i, b.addr));
	OK(fi_av_remove(av, &b.addr, 1, 0));
	for (size_t i = 0; i < 3; i++) {
		OK(recv_more(i, 7));
		arrives(i, i);
	}
}

static void are_refused_when_the_queue_is_full(void)
{
	open_pair();
	size_t posted = 0;
	while (posted <= info->rx_attr->size && recv_more(0, 7) == 0)
		posted++;
	EQUAL(posted, info->rx_attr->size);
	EQUAL(recv_more(0, 7), -FI_EAGAIN);
}

static void *send_share(void *first)
{
	for (size_t i = (uintptr_t)first; i < MANY; i += THREADS)
		OK(send_more(a.ep, i, b.addr));
	return NULL;
}

static void come_from_several_threads(void)
{
	pthread_t threads[THREADS];
	size_t due[THREADS];
	open_pair();
	for (size_t i = 0; i < THREADS; i++)
		OK(pthread_create(&threads[i], NULL, send_share, CTX(due[i] = i)));
	for (size_t i = 0; i < MANY; i++) {
		OK(recv_more(i, 7));
		uint64_t sent = DONE(b.rx, CTX(i + 1)).data;
		EQUAL(sent, due[sent % THREADS]);
		due[sent % THREADS] += THREADS;
	}
	for (size_t i = 0; i < THREADS; i++)
		OK(pthread_join(threads[i], NULL));
}

int main(void)
{
	RUN(keep_their_order);
	RUN(bad_address_fails_alone);
	RUN(can_be_canceled);
	RUN(outlast_their_address);
	RUN(are_refused_when_the_queue_is_full);
	RUN(come_from_several_threads);
}
