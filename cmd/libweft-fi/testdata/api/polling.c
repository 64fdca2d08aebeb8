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

/* A read that has found a send looks for the answer too. That keeps its place, also if it is an error. */
static void with_the_answer(size_t count)
{
	enum { ROUNDS = 600 };
	struct fi_cq_tagged_entry entries[32];
	char in, out;
	cq_attr = (struct fi_cq_attr){.format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_NONE};
	open_pair();
	struct node both = {.tx = open_cq()};
	OPEN(both.ep, fi_endpoint(domain, info, &both.ep, NULL));
	OK(fi_ep_bind(both.ep, &av->fid, 0));
	OK(fi_ep_bind(both.ep, &both.tx->fid, FI_TRANSMIT | FI_RECV));
	enable(&both);
	for (int i = 1; i <= ROUNDS; i++) {
		int sends = 0, answers = 0, cut = i % 7 == 0;
		OK(fi_recv(b.ep, &out, 1, NULL, ANY, CTX(i)));
		OK(fi_recv(both.ep, &in, !cut, NULL, ANY, CTX(2 * i + 1)));
		OK(fi_send(both.ep, "?", 1, NULL, b.addr, CTX(2 * i)));
		DONE(b.rx, CTX(i));
		OK(fi_inject(b.ep, "!", 1, both.addr));
		while (sends + answers < 2) {
			struct fi_cq_err_entry failure = {0};
			ssize_t n = fi_cq_read(both.tx, entries, count);
			if (n == -FI_EAVAIL) {
				EQUAL(fi_cq_readerr(both.tx, &failure, 0), 1);
				CHECK(cut && failure.err == FI_ETRUNC && failure.op_context == CTX(2 * i + 1));
				answers++;
			}
			CHECK(n == -FI_EAVAIL || n == -FI_EAGAIN || (n > 0 && (size_t)n <= count));
			for (ssize_t k = 0; k < n; k++) {
				int is_answer = !!(entries[k].flags & FI_RECV);
				CHECK(entries[k].op_context == CTX(2 * i + is_answer) && !(is_answer && cut));
				answers += is_answer, sends += !is_answer;
			}
		}
		CHECK(sends == 1 && answers == 1);
	}
	EMPTY(both.tx);
}

int main(void)
{
	RUN(in_order, FI_CQ_FORMAT_CONTEXT, sizeof(struct fi_cq_entry), 1000);
	RUN(in_order, FI_CQ_FORMAT_TAGGED, sizeof(struct fi_cq_tagged_entry), 1000);
	RUN(in_order, FI_CQ_FORMAT_MSG, sizeof(struct fi_cq_msg_entry), 2);
	RUN(with_the_answer, 1);
	RUN(with_the_answer, 32);
}
