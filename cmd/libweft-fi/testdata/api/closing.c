#include "../connection.h"

#include <rdma/fi_trigger.h>

#define BUSY(object) EQUAL(fi_close(&(object)->fid), -FI_EBUSY)

/* A refused close leaves the object working. */
static void in_use(void)
{
	static char memory[8];
	open_domain();
	struct fid_cntr *counter = open_counter();
	a = bound_node(info);
	OK(fi_ep_bind(a.ep, &counter->fid, FI_SEND));
	enable(&a);
	BUSY(a.tx);
	BUSY(a.rx);
	BUSY(av);
	BUSY(counter);
	BUSY(domain);
	BUSY(fabric);
	exchange(a, a);
	OK(fi_cntr_wait(counter, 1, -1));

	struct fid_mr *mr = open_region(memory, 8, FI_REMOTE_READ, 1);
	CLOSE(a.ep);
	CLOSE(a.tx);
	CLOSE(a.rx);
	CLOSE(av);
	CLOSE(counter);
	BUSY(domain);
	CLOSE(mr);
	CLOSE(domain);
	CLOSE(fabric);
}

static void event_queues_in_use(void)
{
	open_listener();
	BUSY(server_eq);
	connect_pair();
	BUSY(client_eq);
	CLOSE(listener);
	exchange(a, b);
}

/* Entries of another endpoint on the same queues are not dropped with them. */
static void outstanding(void)
{
	open_pair();
	struct node other = a;
	OPEN(other.ep, fi_endpoint(domain, info, &other.ep, NULL));
	OK(fi_ep_bind(other.ep, &a.tx->fid, FI_TRANSMIT));
	OK(fi_ep_bind(other.ep, &a.rx->fid, FI_RECV));
	OK(fi_ep_bind(other.ep, &av->fid, 0));
	enable(&other);
	exchange(a, b);

	OK(fi_recv(other.ep, NULL, 0, NULL, ANY, CTX(1)));
	OK(fi_cancel(&other.ep->fid, CTX(1)));
	OK(fi_recv(a.ep, NULL, 0, NULL, ANY, CTX(2)));
	OK(fi_trecv(a.ep, NULL, 0, NULL, ANY, 1, 0, CTX(3)));
	OK(fi_tsend(a.ep, pattern(LARGE, 1), LARGE, NULL, b.addr, 1, CTX(4)));
	CLOSE(a.ep);
	ENDS(a.rx, 1, FI_ECANCELED);
	EMPTY(a.rx);
	EMPTY(a.tx);
	exchange(b, other);
	exchange(other, b);
}

/* What is dropped is no failure, and no longer holds the counter that was to start it. */
static void uncounted(void)
{
	hints->caps |= FI_TRIGGER;
	open_domain();
	struct fid_cntr *counter = open_counter();
	a = bound_node(info);
	OK(fi_ep_bind(a.ep, &counter->fid, FI_SEND | FI_RECV));
	enable(&a);
	struct fi_triggered_context when = {FI_TRIGGER_THRESHOLD, {.threshold = {counter, 1}}};
	OK(fi_tsendmsg(a.ep, TAGGED(NULL, 0, .addr = a.addr, .context = &when), FI_TRIGGER));
	OK(fi_recv(a.ep, NULL, 0, NULL, ANY, NULL));
	CLOSE(a.ep);
	EMPTY(a.tx);
	EQUAL(fi_cntr_read(counter), 0);
	EQUAL(fi_cntr_readerr(counter), 0);
	CLOSE(counter);
}

static void sent_before_close(void)
{
	open_pair();
	char in[5] = "";
	OK(fi_inject(a.ep, "last", 5, b.addr));
	CLOSE(a.ep);
	OK(fi_recv(b.ep, in, 5, NULL, ANY, in));
	DONE(b.rx, in);
	CHECK(!strcmp(in, "last"));
}

int main(void)
{
	RUN(in_use);
	RUN(event_queues_in_use);
	RUN(outstanding);
	RUN(uncounted);
	RUN(sent_before_close);
}
