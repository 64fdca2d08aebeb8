#include "../harness.h"

enum { LEN = 300 };

/* ARRIVES checks one form of send, by one form of receive. */
#define ARRIVES(recv, send, reports, want_flags) do { \
	memset(in, 0, LEN); \
	OK(recv); \
	OK(send); \
	struct fi_cq_err_entry e = DONE(b.rx, in); \
	EQUAL(e.flags, FI_RECV | (want_flags)); \
	CHECK(e.len == LEN && has_pattern(in, LEN, 1)); \
	CHECK(!(e.flags & FI_TAGGED) || e.tag == tag); \
	CHECK(!(e.flags & FI_REMOTE_CQ_DATA) || e.data == data); \
	if (reports) \
		EQUAL(DONE(a.tx, out).flags, FI_SEND | ((want_flags) & ~FI_REMOTE_CQ_DATA)); \
	EMPTY(a.tx); \
} while (0)

static void every_call(void)
{
	open_pair();
	EQUAL(info->domain_attr->cq_data_size, 8);
	char *out = pattern(LEN, 1), in[LEN];
	uint64_t tag = 0xfedcba9876543210, data = 0x8877665544332211, with_data = FI_REMOTE_CQ_DATA;
	struct iovec outs[] = {{out, 7}, {NULL, 0}, {out + 7, LEN - 7}}, ins[] = {{in, 100}, {in + 100, LEN - 100}};

	ARRIVES(fi_recv(b.ep, in, LEN, NULL, ANY, in), fi_sendv(a.ep, outs, NULL, 3, b.addr, out), 1, FI_MSG);
	ARRIVES(fi_recvv(b.ep, ins, NULL, 2, ANY, in), fi_send(a.ep, out, LEN, NULL, b.addr, out), 1, FI_MSG);
	struct fi_msg recv = {ins, NULL, 2, ANY, in, 0}, send = {outs, NULL, 3, b.addr, out, data};
	ARRIVES(fi_recvmsg(b.ep, &recv, 0), fi_sendmsg(a.ep, &send, 0), 1, FI_MSG);
	ARRIVES(fi_recvmsg(b.ep, &recv, 0), fi_sendmsg(a.ep, &send, with_data), 1, FI_MSG | with_data);
	ARRIVES(fi_recvmsg(b.ep, &recv, 0), fi_senddata(a.ep, out, LEN, NULL, data, b.addr, out), 1, FI_MSG | with_data);
	ARRIVES(fi_recvmsg(b.ep, &recv, 0), fi_inject(a.ep, out, LEN, b.addr), 0, FI_MSG);
	ARRIVES(fi_recvmsg(b.ep, &recv, 0), fi_injectdata(a.ep, out, LEN, data, b.addr), 0, FI_MSG | with_data);

	ARRIVES(fi_trecv(b.ep, in, LEN, NULL, ANY, tag ^ 1, 1, in), fi_tsendv(a.ep, outs, NULL, 3, b.addr, tag, out), 1, FI_TAGGED);
	ARRIVES(fi_trecvv(b.ep, ins, NULL, 2, ANY, tag ^ 2, 2, in), fi_tsend(a.ep, out, LEN, NULL, b.addr, tag, out), 1, FI_TAGGED);
	struct fi_msg_tagged trecv = {ins, NULL, 2, ANY, tag ^ 4, 4, in, 0}, tsend = {outs, NULL, 3, b.addr, tag, 0, out, data};
	ARRIVES(fi_trecvmsg(b.ep, &trecv, 0), fi_tsendmsg(a.ep, &tsend, 0), 1, FI_TAGGED);
	ARRIVES(fi_trecvmsg(b.ep, &trecv, 0), fi_tsendmsg(a.ep, &tsend, with_data), 1, FI_TAGGED | with_data);
	ARRIVES(fi_trecvmsg(b.ep, &trecv, 0), fi_tsenddata(a.ep, out, LEN, NULL, data, b.addr, tag, out), 1, FI_TAGGED | with_data);
	ARRIVES(fi_trecvmsg(b.ep, &trecv, 0), fi_tinject(a.ep, out, LEN, b.addr, tag), 0, FI_TAGGED);
	ARRIVES(fi_trecvmsg(b.ep, &trecv, 0), fi_tinjectdata(a.ep, out, LEN, data, b.addr, tag), 0, FI_TAGGED | with_data);
}

/* The buffer is free on return, even before there is a connection. */
static void inject(void)
{
	open_pair();
	size_t max = info->tx_attr->inject_size;
	char *out = pattern(max, 1), *flagged = pattern(max, 2), *in = malloc(max);
	CHECK(fi_tinject(a.ep, out, max + 1, b.addr, 1) < 0);
	OK(fi_tinject(a.ep, out, max, b.addr, 1));
	OK(fi_tsendmsg(a.ep, TAGGED(flagged, max, .addr = b.addr, .tag = 2, .context = CTX(2)), FI_INJECT));
	memset(out, 0, max), memset(flagged, 0, max);
	DONE(a.tx, 2);
	for (int tag = 1; tag <= 2; tag++) {
		OK(fi_trecv(b.ep, in, max, NULL, ANY, tag, 0, in));
		DONE(b.rx, in);
		CHECK(has_pattern(in, max, tag));
	}
}

static void iov_limit(void)
{
	open_pair();
	size_t max = info->tx_attr->iov_limit;
	char *out = pattern(max, 1), in[max];
	struct iovec iov[max + 1];
	for (size_t i = 0; i <= max; i++)
		iov[i] = (struct iovec){out + i, 1};
	EQUAL(fi_sendv(a.ep, iov, NULL, max + 1, b.addr, NULL), -FI_EINVAL);
	OK(fi_sendv(a.ep, iov, NULL, max, b.addr, NULL));
	OK(fi_sendv(a.ep, NULL, NULL, 0, b.addr, NULL));
	memset(iov, 0, sizeof iov); /* the list is the caller's again */
	for (int i = 0; i < 2; i++) {
		OK(fi_recv(b.ep, in, max, NULL, ANY, in));
		EQUAL(DONE(b.rx, in).len, i ? 0 : max);
	}
	CHECK(has_pattern(in, max, 1));
}

/* Once the sender has its completion the bytes are in place, with no call by the receiver. */
static void delivery_complete(size_t len)
{
	open_pair();
	char *in = calloc(len, 1);
	OK(fi_trecv(b.ep, in, len, NULL, ANY, 1, 0, in));
	OK(fi_tsendmsg(a.ep, TAGGED(pattern(len, 1), len, .addr = b.addr, .tag = 1), FI_DELIVERY_COMPLETE));
	DONE(a.tx, NULL);
	CHECK(has_pattern(in, len, 1));
	DONE(b.rx, in);
}

int main(void)
{
	RUN(every_call);
	RUN(inject);
	RUN(iov_limit);
	RUN(delivery_complete, 64);
	RUN(delivery_complete, LARGE);
}
