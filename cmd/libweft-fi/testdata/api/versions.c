#include "../connection.h"

#define OLD FI_VERSION(1, 4)

/* Basic regions have the provider's keys and virtual addresses; scalable ones
 * the caller's keys and offsets. */
static void registration(uint32_t asked_version, int mode)
{
	static char memory[8];
	version = asked_version;
	hints->caps |= FI_RMA;
	hints->domain_attr->mr_mode = mode;
	open_pair();
	int got = info->domain_attr->mr_mode;
	EQUAL(fabric->api_version, version);
	CHECK(mode ? got == mode : got == FI_MR_BASIC || got == FI_MR_SCALABLE);
	uint64_t key = fi_mr_key(open_region(memory, 8, FI_REMOTE_WRITE, 5)), base = 0;
	if (got == FI_MR_BASIC) {
		CHECK(fi_mr_key(open_region(memory, 8, FI_REMOTE_READ, 5)) != key);
		base = (uintptr_t)memory;
	} else {
		EQUAL(key, 5);
	}
	memset(memory, 0, 8);
	OK(fi_write(a.ep, "old", 4, NULL, b.addr, base + 2, key, NULL));
	DONE(a.tx, NULL);
	exchange(a, b);
	CHECK(!strcmp(memory + 2, "old"));
}

static void vector_bound_with_flags(uint32_t asked_version, int want)
{
	version = asked_version;
	open_domain();
	struct fid_ep *ep;
	OPEN(ep, fi_endpoint(domain, info, &ep, NULL));
	EQUAL(fi_ep_bind(ep, &av->fid, FI_RECV) == 0, want);
}

enum { GUARD = 0x5a };

static int untouched(const void *bytes, size_t from, size_t to)
{
	while (from < to && ((const char *)bytes)[from] == GUARD)
		from++;
	return from == to;
}

/* The entry gained err_data_size in 1.5, and grew again in 1.20. */
static void completion_error(uint32_t asked_version, size_t size)
{
	version = asked_version;
	open_pair();
	struct fi_cq_err_entry e[2];
	memset(e, GUARD, sizeof e);
	memset(e, 0, size);
	OK(fi_recv(b.ep, NULL, 0, NULL, ANY, CTX(1)));
	OK(fi_inject(a.ep, "x", 1, b.addr));
	EQUAL(fi_cq_sread(b.rx, e, 1, NULL, -1), -FI_EAVAIL);
	EQUAL(fi_cq_readerr(b.rx, e, 0), 1);
	CHECK(e->err == FI_ETRUNC && e->op_context == CTX(1) && e->olen == 1);
	CHECK(untouched(e, size, sizeof e));
}

/* These headers lack the field. */
static void error_names_source(void)
{
	version = FI_VERSION(1, 20);
	hints->caps |= FI_SOURCE;
	open_pair();
	struct {
		struct fi_cq_err_entry entry;
		fi_addr_t src_addr;
	} e = {0};
	OK(fi_recv(a.ep, NULL, 0, NULL, ANY, NULL));
	OK(fi_inject(b.ep, "x", 1, a.addr));
	EQUAL(fi_cq_sread(a.rx, &e, 1, NULL, -1), -FI_EAVAIL);
	EQUAL(fi_cq_readerr(a.rx, &e.entry, 0), 1);
	EQUAL(e.src_addr, b.addr);
}

static void event_error(void)
{
	version = OLD;
	open_listener();
	dial(NULL, 0);
	struct event request = EVENT(server_eq, FI_CONNREQ, listener);
	OK(fi_reject(listener, request.cm.info->handle, "no", 3));
	fi_freeinfo(request.cm.info);
	struct fi_eq_err_entry e;
	memset(&e, GUARD, sizeof e);
	EQUAL(fi_eq_sread(client_eq, &request.type, &request.cm, sizeof request.cm, -1, 0), -FI_EAVAIL);
	CHECK(fi_eq_readerr(client_eq, &e, 0) > 0);
	CHECK(e.err == FI_ECONNREFUSED && !strcmp(e.err_data, "no"));
	CHECK(untouched(&e, offsetof(struct fi_eq_err_entry, err_data_size), sizeof e));
}

/* What follows the context was not there to be read. */
static void short_region_attributes(void)
{
	static char memory[8];
	version = OLD;
	hints->caps |= FI_RMA;
	open_domain();
	struct fi_mr_attr attr;
	struct fid_mr *mr;
	memset(&attr, GUARD, sizeof attr);
	memcpy(&attr, &(struct fi_mr_attr){&(struct iovec){memory, 8}, 1, .access = FI_REMOTE_READ}, offsetof(struct fi_mr_attr, auth_key_size));
	OPEN(mr, fi_mr_regattr(domain, &attr, 0, &mr));
}

int main(void)
{
	RUN(registration, OLD, FI_MR_BASIC);
	RUN(registration, OLD, FI_MR_SCALABLE);
	RUN(registration, OLD, FI_MR_UNSPEC);
	RUN(registration, FI_VERSION(1, 5), FI_MR_BASIC);
	RUN(vector_bound_with_flags, OLD, 1);
	RUN(vector_bound_with_flags, FI_VERSION(1, 5), 0);
	RUN(completion_error, OLD, offsetof(struct fi_cq_err_entry, err_data_size));
	RUN(completion_error, FI_VERSION(1, 17), offsetof(struct fi_cq_err_entry, err_data_size) + sizeof(size_t));
	if (fi_version() >= FI_VERSION(1, 20))
		RUN(error_names_source);
	RUN(event_error);
	RUN(short_region_attributes);
}
