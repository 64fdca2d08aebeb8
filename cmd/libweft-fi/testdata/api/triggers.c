#include "../harness.h"

#include <rdma/fi_trigger.h>

static struct fi_triggered_context at(struct fid_cntr *counter, size_t threshold)
{
	return (struct fi_triggered_context){FI_TRIGGER_THRESHOLD, {.threshold = {counter, threshold}}};
}

static void by_threshold(void)
{
	hints->caps |= FI_TRIGGER;
	open_pair();
	struct fid_cntr *c = open_counter();
	struct fi_triggered_context when[] = {at(c, 0), at(c, 1), at(c, 2), at(c, 3)};
	for (int i = 4; i--;)
		OK(fi_tsendmsg(a.ep, TAGGED(NULL, 0, .addr = b.addr, .tag = i, .context = &when[i]), FI_TRIGGER));
	DONE(a.tx, &when[0]);
	exchange(a, b);
	OK(fi_cntr_add(c, 2));
	DONE(a.tx, &when[1]);
	DONE(a.tx, &when[2]);
	OK(fi_cancel(&a.ep->fid, &when[3]));
	ENDS(a.tx, &when[3], FI_ECANCELED);
	OK(fi_cntr_add(c, 1));
	exchange(a, b);
	for (uint64_t tag = 0; tag < 4; tag++) {
		OK(fi_trecvmsg(b.ep, TAGGED(NULL, 0, .addr = ANY, .ignore = ~0ULL), FI_PEEK | FI_DISCARD));
		CHECK(ENDS(b.rx, NULL, tag < 3 ? 0 : FI_ENOMSG).tag == tag || tag == 3);
	}
}

/* A message starts a write, that an update, and that a read, with no call in between. */
static void chain(void)
{
	static uint64_t cell, first = 40, more = 2, got;
	hints->caps |= FI_TRIGGER | FI_RMA | FI_ATOMIC;
	open_domain();
	struct fid_cntr *c = open_counter();
	a = bound_node(info), b = open_node();
	OK(fi_ep_bind(a.ep, &c->fid, FI_RECV | FI_WRITE));
	enable(&a);
	open_region(&cell, 8, FI_REMOTE_READ | FI_REMOTE_WRITE, 1);
	struct fi_triggered_context when[] = {at(c, 1), at(c, 2), at(c, 3)};
	struct fi_rma_iov remote = {0, 8, 1};
	uint64_t flags = FI_TRIGGER | FI_DELIVERY_COMPLETE;
	OK(fi_readmsg(a.ep, &(struct fi_msg_rma){&(struct iovec){&got, 8}, NULL, 1, b.addr, &remote, 1, &when[2], 0}, FI_TRIGGER));
	OK(fi_atomicmsg(a.ep, &(struct fi_msg_atomic){&(struct fi_ioc){&more, 1}, NULL, 1, b.addr,
		&(struct fi_rma_ioc){0, 1, 1}, 1, FI_UINT64, FI_SUM, &when[1], 0}, flags));
	OK(fi_writemsg(a.ep, &(struct fi_msg_rma){&(struct iovec){&first, 8}, NULL, 1, b.addr, &remote, 1, &when[0], 0}, flags));
	exchange(a, b);
	EQUAL(cell, 0);
	exchange(b, a);
	for (int i = 0; i < 3; i++)
		DONE(a.tx, &when[i]);
	EQUAL(got, 42);
}

int main(void)
{
	RUN(by_threshold);
	RUN(chain);
}
