//go:build libfabric

// The family of fi_rma.

#include "entry.h"

static ssize_t post(struct fid_ep *ep, enum verb verb, const struct fi_msg_rma *m, uint64_t flags)
{
	struct access a = {.remote = m->rma_iov, .count = m->rma_iov_count};
	struct vector local = MANY(m->msg_iov, m->iov_count, m->desc);
	struct transfer t = {verb, flags, local, m->addr, 0, 0, m->data, (uintptr_t)m->context, &a, device_region(ep, local)};
	return GO(weftPost(HANDLE(ep), &t));
}

// post_one is post for one remote segment.
static ssize_t post_one(struct fid_ep *ep, enum verb verb, uint64_t flags, struct vector local, fi_addr_t peer, uint64_t addr,
			uint64_t key, uint64_t data, void *context)
{
	struct fi_rma_iov remote = {addr, total(local), key};
	return post(ep, verb, &(struct fi_msg_rma){local.iov, local.desc, local.count, peer, &remote, 1, context, data}, flags);
}

static ssize_t rma_read(struct fid_ep *ep, void *buf, size_t len, void *desc, fi_addr_t peer, uint64_t addr, uint64_t key,
			void *context)
{
	return post_one(ep, VERB_READ, TX_FLAGS(ep), ONE(buf, len, desc), peer, addr, key, 0, context);
}

static ssize_t rma_readv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count, fi_addr_t peer, uint64_t addr,
			 uint64_t key, void *context)
{
	return post_one(ep, VERB_READ, TX_FLAGS(ep), MANY(iov, count, desc), peer, addr, key, 0, context);
}

static ssize_t rma_readmsg(struct fid_ep *ep, const struct fi_msg_rma *m, uint64_t flags)
{
	return post(ep, VERB_READ, m, given_flags(flags));
}

static ssize_t rma_write(struct fid_ep *ep, const void *buf, size_t len, void *desc, fi_addr_t peer, uint64_t addr, uint64_t key,
			 void *context)
{
	return post_one(ep, VERB_WRITE, TX_FLAGS(ep), ONE(buf, len, desc), peer, addr, key, 0, context);
}

static ssize_t rma_writev(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count, fi_addr_t peer, uint64_t addr,
			  uint64_t key, void *context)
{
	return post_one(ep, VERB_WRITE, TX_FLAGS(ep), MANY(iov, count, desc), peer, addr, key, 0, context);
}

static ssize_t rma_writemsg(struct fid_ep *ep, const struct fi_msg_rma *m, uint64_t flags)
{
	return post(ep, VERB_WRITE, m, given_flags(flags));
}

static ssize_t rma_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t peer, uint64_t addr, uint64_t key)
{
	return post_one(ep, VERB_WRITE, INJECT, ONE(buf, len, NULL), peer, addr, key, 0, NULL);
}

static ssize_t rma_writedata(struct fid_ep *ep, const void *buf, size_t len, void *desc, uint64_t data, fi_addr_t peer,
			     uint64_t addr, uint64_t key, void *context)
{
	return post_one(ep, VERB_WRITE, TX_FLAGS(ep) | FI_REMOTE_CQ_DATA, ONE(buf, len, desc), peer, addr, key, data, context);
}

static ssize_t rma_injectdata(struct fid_ep *ep, const void *buf, size_t len, uint64_t data, fi_addr_t peer, uint64_t addr,
			      uint64_t key)
{
	return post_one(ep, VERB_WRITE, INJECT | FI_REMOTE_CQ_DATA, ONE(buf, len, NULL), peer, addr, key, data, NULL);
}

struct fi_ops_rma weft_rma_ops = {
	.size = sizeof weft_rma_ops,
	.read = rma_read,
	.readv = rma_readv,
	.readmsg = rma_readmsg,
	.write = rma_write,
	.writev = rma_writev,
	.writemsg = rma_writemsg,
	.inject = rma_inject,
	.writedata = rma_writedata,
	.injectdata = rma_injectdata,
};
