#include "../harness.h"

static void await_error(struct fid_cq *cq)
{
	EQUAL(fi_cq_sread(cq, &(struct fi_cq_tagged_entry){0}, 1, NULL, -1), -FI_EAVAIL);
}

/* An error keeps its place among the successes, and holds back those after it. */
static void in_order(void)
{
	open_pair();
	char in[5][4];
	for (int i = 0; i < 5; i++) {
		OK(fi_recv(b.ep, in[i], 4, NULL, ANY, CTX(i)));
		OK(fi_inject(a.ep, "abcdefgh", i == 2 || i == 3 ? 8 : 4, b.addr));
	}
	struct fi_cq_tagged_entry entries[5];
	struct fi_cq_err_entry error = {0};
	ssize_t n, got = 0;
	while ((n = fi_cq_sread(b.rx, entries + got, 5 - got, NULL, -1)) > 0)
		got += n;
	EQUAL(n, -FI_EAVAIL);
	EQUAL(got, 2);
	EQUAL(entries[1].op_context, 1);
	EQUAL(fi_cq_read(b.rx, entries, 5), -FI_EAVAIL);
	ENDS(b.rx, 2, FI_ETRUNC);
	ENDS(b.rx, 3, FI_ETRUNC);
	EQUAL(fi_cq_readerr(b.rx, &error, 0), -FI_EAGAIN);
	DONE(b.rx, 4);
	EMPTY(b.rx);
}

static void truncation(size_t len)
{
	open_pair();
	char *out = pattern(len, 1), *in = calloc(len, 1);
	size_t room = len / 3;
	OK(fi_trecv(b.ep, in, room, NULL, ANY, 0, ~0ULL, in));
	OK(fi_tsenddata(a.ep, out, len, NULL, 9, b.addr, 7, out));
	struct fi_cq_err_entry e = ENDS(b.rx, in, FI_ETRUNC);
	EQUAL(e.flags, FI_RECV | FI_TAGGED | FI_REMOTE_CQ_DATA);
	EQUAL(e.len, room);
	EQUAL(e.olen, len - room);
	EQUAL(e.tag, 7);
	EQUAL(e.data, 9);
	CHECK(has_pattern(in, room, 1));
	for (size_t i = room; i < len; i++)
		EQUAL(in[i], 0);
	DONE(a.tx, out);
	exchange(a, b);
}

/* err_data goes to the caller's buffer, or with none to the provider's. */
static void details(size_t room)
{
	open_pair();
	CLOSE(b.ep);
	OK(fi_send(a.ep, "x", 1, NULL, b.addr, CTX(1)));
	await_error(a.tx);
	char data[1025], text[256] = "", brief[8] = "1234567";
	memset(data, '#', sizeof data);
	struct fi_cq_err_entry e = {.err_data = room ? data : NULL, .err_data_size = room};
	EQUAL(fi_cq_readerr(a.tx, &e, 0), 1);
	EQUAL(e.err, FI_ECONNREFUSED);
	EQUAL(e.flags, FI_SEND | FI_MSG);
	CHECK(!room || (e.err_data == data && e.err_data_size <= room));
	CHECK(e.err_data_size <= info->domain_attr->max_err_data);
	EQUAL(data[room], '#');

	const char *said = fi_cq_strerror(a.tx, e.prov_errno, e.err_data, text, sizeof text);
	CHECK(said && *said && !strcmp(said, text));
	CHECK(room == 4 || strcasestr(text, "refused"));
	CHECK(*fi_cq_strerror(a.tx, e.prov_errno, e.err_data, NULL, 0));
	CHECK(*fi_cq_strerror(a.tx, e.prov_errno, NULL, text, sizeof text));
	fi_cq_strerror(a.tx, e.prov_errno, e.err_data, brief, 4);
	CHECK(strlen(brief) < 4 && !strcmp(brief + 4, "567"));
}

/* A stranger's message is delivered. With FI_SOURCE_ERR it brings an address to answer. */
static void stranger(uint64_t source_err)
{
	hints->caps |= FI_SOURCE | source_err;
	open_domain();
	a = bound_node(info), b = open_node();
	OK(fi_enable(a.ep));
	char in[3] = "";
	OK(fi_recv(b.ep, in, 3, NULL, ANY, in));
	OK(fi_inject(a.ep, "hi", 3, b.addr));
	struct outcome o = next(b.rx);
	struct name name = name_of(&a.ep->fid);
	CHECK(!strcmp(in, "hi") && o.entry.len == 3);
	if (source_err) {
		EQUAL(o.entry.err, FI_EADDRNOTAVAIL);
		EQUAL(o.entry.err_data_size, name.len);
		CHECK(!memcmp(o.entry.err_data, name.bytes, name.len));
	} else {
		EQUAL(o.entry.err, 0);
		EQUAL(o.from, FI_ADDR_NOTAVAIL);
	}
	a.addr = insert(name.bytes);
	exchange(b, a);
	OK(fi_recv(b.ep, in, 3, NULL, ANY, in));
	OK(fi_inject(a.ep, "hi", 3, b.addr));
	o = next(b.rx);
	EQUAL(o.entry.err, 0);
	EQUAL(o.from, a.addr);
}

int main(void)
{
	RUN(in_order);
	RUN(truncation, 100);
	RUN(truncation, LARGE);
	RUN(details, 0);
	RUN(details, 4);
	RUN(details, 1024);
	RUN(stranger, 0);
	RUN(stranger, FI_SOURCE_ERR);
}
