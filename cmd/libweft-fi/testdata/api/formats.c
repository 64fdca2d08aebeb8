#include "../harness.h"

/* Each format is a prefix of the next, so one check serves all. Entries lie end
 * to end, and nothing is written past the last. */
static void format(enum fi_cq_format format, size_t size)
{
	enum { N = 3, GUARD = 0x5a };
	cq_attr.format = format;
	open_pair();
	char in[N][16], entries[(N + 1) * sizeof(struct fi_cq_tagged_entry)];
	memset(entries, GUARD, sizeof entries);
	for (int i = 0; i < N; i++) {
		OK(fi_trecv(b.ep, in[i], sizeof in[i], NULL, ANY, 0, ~0ULL, in[i]));
		OK(fi_tsenddata(a.ep, "abcdef", 4 + i, NULL, 70 + i, b.addr, 50 + i, CTX(i + 1)));
		DONE(a.tx, i + 1);
	}
	for (ssize_t n, got = 0; got < N; got += n)
		CHECK((n = fi_cq_sread(b.rx, entries + got * size, N - got, NULL, -1)) > 0);
	EMPTY(b.rx);
	for (int i = 0; i < N; i++) {
		struct fi_cq_tagged_entry want = {in[i], FI_RECV | FI_TAGGED | FI_REMOTE_CQ_DATA, 4 + i, NULL, 70 + i, 50 + i}, got = want;
		memcpy(&got, entries + i * size, size);
		EQUAL(got.op_context, want.op_context);
		EQUAL(got.flags, want.flags);
		EQUAL(got.len, want.len);
		EQUAL(got.data, want.data);
		EQUAL(got.tag, want.tag);
	}
	for (size_t i = N * size; i < sizeof entries; i++)
		EQUAL(entries[i], GUARD);
}

static void unspecified(void)
{
	cq_attr.format = FI_CQ_FORMAT_UNSPEC;
	open_pair();
	exchange(a, b);
}

/* A read takes no more than it is asked for, which may be none. */
static void counts(void)
{
	enum { N = 200 };
	struct fi_cq_tagged_entry entries[N];
	open_pair();
	for (int i = 0; i < N; i++) {
		OK(fi_recv(b.ep, NULL, 0, NULL, ANY, CTX(i)));
		OK(fi_inject(a.ep, NULL, 0, b.addr));
	}
	ssize_t n = fi_cq_read(b.rx, NULL, 0);
	CHECK(n == 0 || n == -FI_EAGAIN);
	for (ssize_t got = 0, ask = 1; got < N; got += n, ask = ask < N ? 3 * ask : N) {
		n = fi_cq_sread(b.rx, entries + got, ask < N - got ? ask : N - got, NULL, -1);
		CHECK(n > 0 && n <= ask);
	}
	for (int i = 0; i < N; i++)
		EQUAL(entries[i].op_context, i);
}

/* A context is any word: the provider may not look through it, nor take it for a Go pointer. */
static void contexts(void)
{
	uintptr_t words[] = {0, 1, 2, 4095, 0xc000000000, UINTPTR_MAX};
	open_pair();
	for (size_t i = 0; i < COUNT(words); i++) {
		OK(fi_recv(b.ep, NULL, 0, NULL, ANY, CTX(words[i])));
		OK(fi_send(a.ep, NULL, 0, NULL, b.addr, CTX(words[i])));
		EQUAL(DONE(a.tx, words[i]).flags, FI_SEND | FI_MSG);
		EQUAL(DONE(b.rx, words[i]).flags, FI_RECV | FI_MSG);
		struct fid_cq *cq;
		OPEN(cq, fi_cq_open(domain, &cq_attr, &cq, CTX(words[i])));
		EQUAL(cq->fid.context, words[i]);
	}
}

int main(void)
{
	RUN(format, FI_CQ_FORMAT_CONTEXT, sizeof(struct fi_cq_entry));
	RUN(format, FI_CQ_FORMAT_MSG, sizeof(struct fi_cq_msg_entry));
	RUN(format, FI_CQ_FORMAT_DATA, sizeof(struct fi_cq_data_entry));
	RUN(format, FI_CQ_FORMAT_TAGGED, sizeof(struct fi_cq_tagged_entry));
	RUN(unspecified);
	RUN(counts);
	RUN(contexts);
}
