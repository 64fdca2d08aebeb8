#include "../harness.h"

enum { CONTEXTS = 3, BITS = 2 };

static struct fid_ep *sep;
static fi_addr_t sep_addr;

/* open_scalable opens sep, and the plain endpoint a. */
static void open_scalable(size_t senders, size_t receivers)
{
	hints->caps |= FI_NAMED_RX_CTX;
	hints->ep_attr->tx_ctx_cnt = senders;
	hints->ep_attr->rx_ctx_cnt = receivers;
	av_attr.rx_ctx_bits = BITS;
	open_domain();
	OPEN(sep, fi_scalable_ep(domain, info, &sep, NULL));
	OK(fi_scalable_ep_bind(sep, &av->fid, 0));
	OK(fi_enable(sep));
	sep_addr = insert(name_of(&sep->fid).bytes);
	info->ep_attr->tx_ctx_cnt = info->ep_attr->rx_ctx_cnt = 1;
	a = open_node();
}

static struct node sender(int index)
{
	struct node n = {.tx = open_cq()};
	OPEN(n.ep, fi_tx_context(sep, index, NULL, &n.ep, NULL));
	EQUAL(n.ep->fid.fclass, FI_CLASS_TX_CTX);
	OK(fi_ep_bind(n.ep, &n.tx->fid, FI_TRANSMIT));
	OK(fi_enable(n.ep));
	return n;
}

static struct node receiver(int index)
{
	struct node n = {.rx = open_cq(), .addr = fi_rx_addr(sep_addr, index, BITS)};
	OPEN(n.ep, fi_rx_context(sep, index, NULL, &n.ep, NULL));
	EQUAL(n.ep->fid.fclass, FI_CLASS_RX_CTX);
	OK(fi_ep_bind(n.ep, &n.rx->fid, FI_RECV));
	OK(fi_enable(n.ep));
	return n;
}

static void each_to_each(int senders, int receivers)
{
	struct node from[CONTEXTS], to[CONTEXTS];
	struct fid_ep *beyond;
	open_scalable(senders, receivers);
	for (int i = 0; i < senders; i++)
		from[i] = sender(i);
	for (int i = 0; i < receivers; i++)
		to[i] = receiver(i);
	CHECK(fi_tx_context(sep, senders, NULL, &beyond, NULL) < 0);
	CHECK(fi_rx_context(sep, receivers, NULL, &beyond, NULL) < 0);
	for (int i = 0; i < senders; i++)
		for (int j = 0; j < receivers; j++)
			exchange(from[i], to[j]);
	EQUAL(fi_close(&sep->fid), -FI_EBUSY);
}

/* Each half of an index works before the other exists, and after it has gone. */
static void sender_first(void)
{
	open_scalable(2, 2);
	struct node tx = sender(1);
	exchange(tx, a);
	struct node rx = receiver(1);
	exchange(a, rx);
	exchange(tx, a);
	CLOSE(tx.ep);
	CLOSE(tx.tx);
	exchange(a, rx);
}

static void receiver_first(void)
{
	open_scalable(2, 2);
	struct node rx = receiver(1);
	exchange(a, rx);
	struct node tx = sender(1);
	exchange(tx, a);
	OK(fi_recv(rx.ep, NULL, 0, NULL, ANY, NULL));
	CLOSE(rx.ep);
	OK(fi_inject(a.ep, NULL, 0, rx.addr));
	exchange(tx, a);
	EMPTY(rx.rx);
	CLOSE(rx.rx);
	exchange(tx, a);
}

int main(void)
{
	RUN(each_to_each, CONTEXTS, CONTEXTS);
	RUN(each_to_each, 1, CONTEXTS);
	RUN(each_to_each, CONTEXTS, 1);
	RUN(sender_first);
	RUN(receiver_first);
}
