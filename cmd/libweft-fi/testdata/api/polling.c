#include "../harness.h"

/* A queue without a wait object is read ahead. Reads of any length, and a blocking
 * one, still get each entry once and in order, and an error in its turn. */
static void in_order(enum fi_cq_format format, size_t size, int blocking_from)
{
	enum { N = 100, SHORT = 70 };
	static const size_t counts[] = {1, 3, 0, 40, 1, 15};
	char in[N], entries[N * sizeof(struct fi_cq_tagged_entry)];
	fi_addr_t from[N];
	hints->caps |= FI_SOURCE;
	cq_attr = (struct fi_cq_attr){.format = format, .wait_obj = FI_WAIT_NONE};
	open_pair();
	for (int i = 0; i < N; i++) {
		OK(fi_recv(b.ep, &in[i], i != SHORT, NULL, ANY, CTX(i + 1)));
		OK(fi_inject(a.ep, "x", 1, b.addr));
	}
	for (int got = 0, turn = 0; got < N; turn++) {
		size_t count = counts[turn % COUNT(counts)];
		ssize_t n = got >= blocking_from && count > 0 ? fi_cq_sreadfrom(b.rx, entries, count, from, NULL, -1)
							      : fi_cq_readfrom(b.rx, entries, count, from);
		if (n == -FI_EAVAIL) {
			struct fi_cq_err_entry failure = {0};
			EQUAL(fi_cq_readerr(b.rx, &failure, 0), 1);
			EQUAL(got++, SHORT);
			EQUAL(failure.op_context, CTX(got));
			continue;
		}
		CHECK(n == -FI_EAGAIN || (n >= 0 && (size_t)n <= count));
		for (ssize_t i = 0; i < n; i++) {
			CHECK(got++ != SHORT);
			EQUAL(((struct fi_cq_entry *)(entries + i * size))->op_context, CTX(got));
			EQUAL(from[i], a.addr);
		}
	}
	EMPTY(b.rx);
}

int main(void)
{
	RUN(in_order, FI_CQ_FORMAT_CONTEXT, sizeof(struct fi_cq_entry), 1000);
	RUN(in_order, FI_CQ_FORMAT_TAGGED, sizeof(struct fi_cq_tagged_entry), 1000);
	RUN(in_order, FI_CQ_FORMAT_MSG, sizeof(struct fi_cq_msg_entry), 2);
}
