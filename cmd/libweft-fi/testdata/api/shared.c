#include "../connection.h"

static void transmit(void)
{
	hints->ep_attr->tx_ctx_cnt = FI_SHARED_CONTEXT;
	open_domain();
	EQUAL(info->ep_attr->tx_ctx_cnt, FI_SHARED_CONTEXT);
	struct fid_stx *stx;
	OPEN(stx, fi_stx_context(domain, info->tx_attr, &stx, NULL));
	a = bound_node(info), b = bound_node(info);
	OK(fi_ep_bind(a.ep, &stx->fid, 0));
	OK(fi_ep_bind(b.ep, &stx->fid, 0));
	enable(&a), enable(&b);
	exchange(a, b);
	exchange(b, a);
	EQUAL(fi_close(&stx->fid), -FI_EBUSY);
}

static struct fid_ep *open_shared_rx(void)
{
	struct fid_ep *srx;
	EQUAL(info->ep_attr->rx_ctx_cnt, FI_SHARED_CONTEXT);
	OPEN(srx, fi_srx_context(domain, info->rx_attr, &srx, NULL));
	return srx;
}

/* A receive completes on the queue of the endpoint that its message came to. */
static void receive(void)
{
	hints->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
	open_domain();
	struct fid_ep *srx = open_shared_rx();
	a = bound_node(info), b = bound_node(info);
	OK(fi_ep_bind(a.ep, &srx->fid, 0));
	OK(fi_ep_bind(b.ep, &srx->fid, 0));
	enable(&a), enable(&b);
	char in[2][2];
	OK(fi_recv(srx, in[0], 2, NULL, ANY, in[0]));
	OK(fi_trecv(srx, in[1], 2, NULL, ANY, 5, 0, in[1]));
	OK(fi_inject(a.ep, "b", 2, b.addr));
	DONE(b.rx, in[0]);
	OK(fi_tinject(b.ep, "a", 2, a.addr, 5));
	DONE(a.rx, in[1]);
	CHECK(!strcmp(in[0], "b") && !strcmp(in[1], "a"));
	EQUAL(fi_close(&srx->fid), -FI_EBUSY);

	OK(fi_recv(srx, NULL, 0, NULL, ANY, CTX(1)));
	CLOSE(a.ep); /* which leaves the receive to the other */
	OK(fi_inject(b.ep, NULL, 0, b.addr));
	DONE(b.rx, 1);
	OK(fi_recv(srx, NULL, 0, NULL, ANY, CTX(2)));
	CLOSE(b.ep);
	CLOSE(srx);
	EMPTY(a.rx);
	EMPTY(b.rx);
}

/* A server posts before it has any connection. */
static void server(void)
{
	hints->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
	open_listener();
	struct fid_ep *srx = open_shared_rx();
	for (int i = 0; i < 3; i++)
		OK(fi_recv(srx, NULL, 0, NULL, ANY, CTX(i)));
	info->ep_attr->rx_ctx_cnt = 1; /* for the clients */
	for (int i = 0; i < 2; i++) {
		a = dial(NULL, 0);
		b = answerer(EVENT(server_eq, FI_CONNREQ, listener).cm.info);
		OK(fi_ep_bind(b.ep, &srx->fid, 0));
		OK(fi_accept(b.ep, NULL, 0));
		EVENT(server_eq, FI_CONNECTED, b.ep);
		EVENT(client_eq, FI_CONNECTED, a.ep);
		OK(fi_inject(a.ep, NULL, 0, 0));
		DONE(b.rx, i);
	}
}

/* With one queue, there is no doubt where a canceled receive is reported. */
static void cancel(void)
{
	hints->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
	open_domain();
	struct fid_ep *srx = open_shared_rx();
	a = bound_node(info);
	OK(fi_ep_bind(a.ep, &srx->fid, 0));
	enable(&a);
	OK(fi_recv(srx, NULL, 0, NULL, ANY, CTX(1)));
	OK(fi_cancel(&srx->fid, CTX(1)));
	ENDS(a.rx, 1, FI_ECANCELED);
}

int main(void)
{
	RUN(transmit);
	RUN(receive);
	RUN(server);
	RUN(cancel);
}
