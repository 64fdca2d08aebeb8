#include "../harness.h"

static void all_tag_bits(void)
{
	open_pair();
	for (int bit = 0; bit < 64; bit++)
		OK(fi_trecv(b.ep, NULL, 0, NULL, ANY, 1ULL << bit, 0, CTX(bit)));
	OK(fi_tinject(a.ep, NULL, 0, b.addr, 0));
	for (int bit = 64; bit--;) {
		OK(fi_tinject(a.ep, NULL, 0, b.addr, 1ULL << bit));
		EQUAL(DONE(b.rx, bit).tag, 1ULL << bit);
	}
}

/* Without the capability a receive's source is ignored. */
static void directed(uint64_t cap)
{
	hints->caps |= FI_SOURCE | cap;
	open_pair();
	struct node c = open_node();
	OK(fi_trecv(b.ep, NULL, 0, NULL, a.addr, 1, 0, CTX(1))); /* index 0 is a peer like any other */
	OK(fi_trecv(b.ep, NULL, 0, NULL, c.addr, 1, 0, CTX(2)));
	OK(fi_tinject(c.ep, NULL, 0, b.addr, 1));
	struct outcome o = next(b.rx);
	CHECK(!o.entry.err && o.from == c.addr && o.entry.op_context == CTX(cap ? 2 : 1));
	OK(fi_tinject(a.ep, NULL, 0, b.addr, 1));
	o = next(b.rx);
	CHECK(!o.entry.err && o.from == a.addr && o.entry.op_context == CTX(cap ? 1 : 2));
}

static struct fi_context claim;

/* LOOK posts a receive with no buffer, and yields its entry. */
#define LOOK(tag_, flags, error) ({ \
	OK(fi_trecvmsg(b.ep, &(struct fi_msg_tagged){.addr = ANY, .tag = tag_, .context = &claim}, flags)); \
	ENDS(b.rx, &claim, error); \
})

/* waiting has a message of that length wait at b under tag 1. */
static void waiting(size_t len)
{
	OK(fi_tsenddata(a.ep, pattern(len, 1), len, NULL, 77, b.addr, 1, CTX(1)));
	OK(fi_trecv(b.ep, NULL, 0, NULL, ANY, 2, 0, NULL));
	OK(fi_tinject(a.ep, NULL, 0, b.addr, 2));
	DONE(b.rx, NULL);
}

static void peek_and_claim(size_t len)
{
	open_pair();
	LOOK(1, FI_PEEK, FI_ENOMSG);
	waiting(len);
	LOOK(3, FI_PEEK | FI_CLAIM, FI_ENOMSG);
	for (int i = 0; i < 2; i++) {
		struct fi_cq_err_entry e = LOOK(1, i ? FI_PEEK | FI_CLAIM : FI_PEEK, 0);
		CHECK(e.len == len && e.tag == 1 && e.data == 77 && e.flags & FI_REMOTE_CQ_DATA);
	}
	OK(fi_trecvmsg(b.ep, TAGGED(NULL, 0, .addr = ANY, .tag = 1), FI_PEEK));
	ENDS(b.rx, NULL, FI_ENOMSG);
	char *in = malloc(len);
	OK(fi_trecvmsg(b.ep, TAGGED(in, len, .addr = ANY, .tag = 1, .context = &claim), FI_CLAIM));
	EQUAL(DONE(b.rx, &claim).len, len);
	CHECK(has_pattern(in, len, 1));
	DONE(a.tx, 1);
}

static void discard(size_t len)
{
	open_pair();
	waiting(len);
	LOOK(1, FI_PEEK | FI_DISCARD, 0);
	DONE(a.tx, 1);
	LOOK(1, FI_PEEK, FI_ENOMSG);
	waiting(len);
	LOOK(1, FI_PEEK | FI_CLAIM, 0);
	LOOK(1, FI_CLAIM | FI_DISCARD, 0);
	DONE(a.tx, 1);
	LOOK(1, FI_PEEK, FI_ENOMSG);
}

static void cancel(void)
{
	open_pair();
	OK(fi_trecv(b.ep, NULL, 0, NULL, ANY, 1, 0, CTX(1)));
	OK(fi_trecv(b.ep, NULL, 0, NULL, ANY, 1, 0, CTX(2)));
	OK(fi_recv(b.ep, NULL, 0, NULL, ANY, CTX(3)));
	OK(fi_cancel(&b.ep->fid, CTX(3)));
	EQUAL(ENDS(b.rx, 3, FI_ECANCELED).flags, FI_RECV | FI_MSG);
	OK(fi_cancel(&b.ep->fid, CTX(1)));
	EQUAL(ENDS(b.rx, 1, FI_ECANCELED).flags, FI_RECV | FI_TAGGED);
	OK(fi_tinject(a.ep, NULL, 0, b.addr, 1));
	DONE(b.rx, 2);
	/* The request is in order even if it comes too late. */
	OK(fi_cancel(&b.ep->fid, CTX(2)));
	EMPTY(b.rx);
}

int main(void)
{
	RUN(all_tag_bits);
	RUN(directed, FI_DIRECTED_RECV);
	RUN(directed, 0);
	RUN(peek_and_claim, 40);
	RUN(peek_and_claim, LARGE);
	RUN(discard, 40);
	RUN(discard, LARGE);
	RUN(cancel);
}
