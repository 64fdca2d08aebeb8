#include "../harness.h"

enum { LEN = 200, MIN = 300, ROOM = 1000, FITS = 4 };

static void open_receiver(void)
{
	hints->caps |= FI_MULTI_RECV;
	open_domain();
	a = open_node(), b = bound_node(info);
	OK(fi_setopt(&b.ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &(size_t){MIN}, sizeof(size_t)));
	enable(&b);
}

static void post(char *buf)
{
	OK(fi_recvmsg(b.ep, &(struct fi_msg){&(struct iovec){buf, ROOM}, NULL, 1, ANY, buf, 0}, FI_MULTI_RECV));
}

/* A buffer is released with its last message, or by an entry of its own. */
static void reap(char *buf, int first)
{
	struct fi_cq_err_entry e;
	for (int i = 0; i < FITS; i++) {
		e = DONE(b.rx, buf);
		EQUAL(e.len, LEN);
		EQUAL(e.buf, buf + i * LEN);
		CHECK(has_pattern(e.buf, LEN, first + i));
		CHECK(i == FITS - 1 || e.flags == (FI_RECV | FI_MSG));
	}
	if (!(e.flags & FI_MULTI_RECV))
		EQUAL(DONE(b.rx, buf).flags, FI_MULTI_RECV);
}

/* The second buffer finds its messages waiting. */
static void released_below_minimum(void)
{
	char bufs[2][ROOM];
	open_receiver();
	post(bufs[0]);
	for (int i = 0; i < 2 * FITS; i++)
		OK(fi_inject(a.ep, pattern(LEN, i), LEN, b.addr));
	reap(bufs[0], 0);
	exchange(a, b);
	post(bufs[1]);
	reap(bufs[1], FITS);
	EMPTY(b.rx);
}

static void by_default(void)
{
	char buf[ROOM];
	hints->rx_attr->op_flags = FI_MULTI_RECV;
	open_receiver();
	OK(fi_recv(b.ep, buf, ROOM, NULL, ANY, buf));
	for (int i = 0; i < FITS; i++)
		OK(fi_inject(a.ep, pattern(LEN, i), LEN, b.addr));
	reap(buf, 0);
}

static void canceled(void)
{
	char buf[ROOM];
	open_receiver();
	post(buf);
	OK(fi_inject(a.ep, "x", 1, b.addr));
	DONE(b.rx, buf);
	OK(fi_cancel(&b.ep->fid, buf));
	CHECK(ENDS(b.rx, buf, FI_ECANCELED).flags & FI_MULTI_RECV);
}

int main(void)
{
	RUN(released_below_minimum);
	RUN(by_default);
	RUN(canceled);
}
