/* Runs cases against the provider. Each case starts from the defaults below,
 * may change them, and opens what it needs; all of that is closed after it.
 * Waits have no limit of their own: an alarm ends a case that hangs. */
#pragma once
#include <arpa/inet.h>
#include <pthread.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <time.h>

#include "check.h"

#define CTX(n) ((void *)(uintptr_t)(n))
#define ANY FI_ADDR_UNSPEC

static uint32_t version;
static struct fi_info *hints, *info;
static struct fi_cq_attr cq_attr;
static struct fi_av_attr av_attr;
static uint64_t cq_bind_flags;

static struct fid_fabric *fabric;
static struct fid_domain *domain;
static struct fid_av *av;
static struct node {
	struct fid_ep *ep;
	struct fid_cq *tx, *rx;
	fi_addr_t addr;
} a, b;

static struct fid *opened[256];
static size_t opened_count;

/* OPEN checks a call that makes object, which is then closed with the case or by CLOSE. */
#define OPEN(object, call) do { \
	OK(call); \
	CHECK(opened_count < COUNT(opened)); \
	opened[opened_count++] = &(object)->fid; \
} while (0)
#define CLOSE(object) OK(close_fid(&(object)->fid))

static inline int close_fid(struct fid *fid)
{
	int err = fi_close(fid);
	for (size_t i = 0; !err && i < opened_count; i++)
		if (opened[i] == fid)
			opened[i] = opened[--opened_count];
	return err;
}

static inline void open_domain(void)
{
	OK(fi_getinfo(version, "127.0.0.1", NULL, FI_SOURCE, hints, &info));
	OPEN(fabric, fi_fabric(info->fabric_attr, &fabric, NULL));
	OPEN(domain, fi_domain(fabric, info, &domain, NULL));
	if (info->ep_attr->type != FI_EP_MSG)
		OPEN(av, fi_av_open(domain, &av_attr, &av, NULL));
}

static inline struct fid_cq *open_cq(void)
{
	struct fid_cq *cq;
	OPEN(cq, fi_cq_open(domain, &cq_attr, &cq, NULL));
	return cq;
}

static inline struct fid_eq *open_eq(void)
{
	struct fid_eq *eq;
	OPEN(eq, fi_eq_open(fabric, &(struct fi_eq_attr){.wait_obj = cq_attr.wait_obj, .flags = FI_WRITE}, &eq, NULL));
	return eq;
}

static inline struct fid_cntr *open_counter(void)
{
	struct fid_cntr *counter;
	OPEN(counter, fi_cntr_open(domain, &(struct fi_cntr_attr){.wait_obj = cq_attr.wait_obj}, &counter, NULL));
	return counter;
}

static inline struct fid_mr *open_region(void *memory, size_t len, uint64_t access, uint64_t key)
{
	struct fid_mr *mr;
	OPEN(mr, fi_mr_reg(domain, memory, len, access, 0, key, 0, &mr, NULL));
	return mr;
}

/* bound_node returns an endpoint with a queue for each direction, not yet enabled. */
static inline struct node bound_node(struct fi_info *from)
{
	struct node n = {.tx = open_cq(), .rx = open_cq(), .addr = FI_ADDR_NOTAVAIL};
	OPEN(n.ep, fi_endpoint(domain, from, &n.ep, NULL));
	OK(fi_ep_bind(n.ep, &n.tx->fid, FI_TRANSMIT | cq_bind_flags));
	OK(fi_ep_bind(n.ep, &n.rx->fid, FI_RECV | cq_bind_flags));
	if (av)
		OK(fi_ep_bind(n.ep, &av->fid, 0));
	return n;
}

struct name {
	size_t len;
	char bytes[FI_NAME_MAX * 2];
};

static inline struct name name_of(struct fid *fid)
{
	struct name name = {.len = sizeof name.bytes};
	OK(fi_getname(fid, name.bytes, &name.len));
	return name;
}

static inline fi_addr_t insert(const void *name)
{
	fi_addr_t addr;
	EQUAL(fi_av_insert(av, info->addr_format == FI_ADDR_STR ? &name : name, 1, &addr, 0, NULL), 1);
	return addr;
}

/* enable enables n and puts it in the address vector. */
static inline void enable(struct node *n)
{
	OK(fi_enable(n->ep));
	n->addr = insert(name_of(&n->ep->fid).bytes);
}

static inline struct node open_node(void)
{
	struct node n = bound_node(info);
	enable(&n);
	return n;
}

/* open_pair opens a domain, and in it a and b. */
static inline void open_pair(void)
{
	open_domain();
	a = open_node();
	b = open_node();
}

/* An outcome is a completion or an error entry, with its source. */
struct outcome {
	struct fi_cq_err_entry entry;
	fi_addr_t from;
};

static inline struct outcome next(struct fid_cq *cq)
{
	struct outcome o = {0};
	ssize_t n;
	while ((n = fi_cq_sreadfrom(cq, &o.entry, 1, &o.from, NULL, -1)) == -FI_EAGAIN)
		;
	EQUAL(n == -FI_EAVAIL ? fi_cq_readerr(cq, &o.entry, 0) : n, 1);
	EQUAL(o.entry.err != 0, n == -FI_EAVAIL);
	return o;
}

/* ENDS waits for the queue's next entry, checks whose it is and how it ended, and yields it. */
#define ENDS(cq, context, error) ({ \
	struct fi_cq_err_entry entry_ = next(cq).entry; \
	EQUAL(entry_.err, error); \
	EQUAL(entry_.op_context, context); \
	entry_; \
})
#define DONE(cq, context) ENDS(cq, context, 0)
#define EMPTY(cq) EQUAL(fi_cq_read(cq, &(struct fi_cq_tagged_entry){0}, 1), -FI_EAGAIN)

/* TAGGED describes an operation on one buffer, for the rest of the block. */
#define TAGGED(buf, len, ...) \
	(&(struct fi_msg_tagged){.msg_iov = &(struct iovec){(void *)(buf), len}, .iov_count = 1, __VA_ARGS__})

/* exchange passes one message, so that all sent before it has arrived. It
 * expects no other entries in the two queues that it uses. */
static inline void exchange(struct node from, struct node to)
{
	char got[5] = "";
	uint64_t tag = 0x5eed5eed;
	OK(fi_trecvmsg(to.ep, TAGGED(got, 5, .addr = ANY, .tag = tag, .context = got), FI_COMPLETION));
	OK(fi_tsendmsg(from.ep, TAGGED("ping", 5, .addr = to.addr, .tag = tag, .context = &tag), FI_COMPLETION));
	DONE(from.tx, &tag);
	DONE(to.rx, got);
	CHECK(!strcmp(got, "ping"));
}

static inline long now_ms(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000 + t.tv_nsec / 1000000;
}

#define RUN(name, ...) (begin_case(#name "(" #__VA_ARGS__ ")"), name(__VA_ARGS__), end_case())

static inline void begin_case(const char *name)
{
	fprintf(stderr, "case %s\n", name);
	alarm(60);
	version = FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION);
	hints = fi_allocinfo();
	hints->fabric_attr->prov_name = strdup("weft");
	hints->ep_attr->type = FI_EP_RDM;
	hints->caps = FI_MSG | FI_TAGGED;
	cq_attr = (struct fi_cq_attr){.format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_UNSPEC};
	av_attr = (struct fi_av_attr){.type = FI_AV_TABLE};
	cq_bind_flags = 0;
	info = NULL, av = NULL;
}

static inline void end_case(void)
{
	/* An object that is in use closes in a later pass. */
	while (opened_count) {
		size_t before = opened_count;
		for (size_t i = before; i--;) {
			int err = close_fid(opened[i]);
			if (err != -FI_EBUSY)
				OK(err);
		}
		CHECK(opened_count < before);
	}
	fi_freeinfo(info);
	fi_freeinfo(hints);
}
