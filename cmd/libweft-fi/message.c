//go:build libfabric

// The families of fi_msg and fi_tagged.

#include "entry.h"

// hold reports whether m has joined the run.
static bool hold(struct run *r, enum verb verb, uint64_t flags, const struct message *m)
{
	uint32_t open = RUN_OPEN;
	if (!__atomic_compare_exchange_n(&r->state, &open, RUN_BUSY, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
		return false;
	bool joins = r->count < RUN_LENGTH && verb == r->verb && flags == r->flags;
	if (joins)
		r->held[r->count++] = *m;
	__atomic_store_n(&r->state, RUN_OPEN, __ATOMIC_RELEASE);
	return joins;
}

// is_message reports whether a transfer needs no more than a struct message has.
static inline bool is_message(uint64_t flags, struct vector v)
{
	return !(flags & (FI_TRIGGER | FI_COMMIT_COMPLETE | FI_MULTI_RECV | FI_MULTICAST)) && v.count == 1 && v.iov &&
	       v.iov->iov_base && (ssize_t)v.iov->iov_len > 0;
}

// Each call has a copy of this, in which most of the tests are settled.
static inline __attribute__((always_inline)) ssize_t post(struct fid_ep *ep, enum verb verb, uint64_t flags, struct vector local,
							  fi_addr_t addr, uint64_t tag, uint64_t ignore, uint64_t data, void *context)
{
	void *region = device_region(ep, local);
	struct run *run = SELF(ep)->run;
	if (run && !region && is_message(flags, local)) {
		struct message m = {{local.iov->iov_base, local.iov->iov_len}, addr, tag, ignore, data, (uintptr_t)context};
		return GO(flags & FI_MORE && hold(run, verb, flags, &m) ? 0 : weftPostMessage(run->handle, verb, flags, &m));
	}
	struct transfer t = {verb, flags, local, addr, tag, ignore, data, (uintptr_t)context, NULL, region};
	return GO(weftPost(HANDLE(ep), &t));
}

static ssize_t post_msg(struct fid_ep *ep, enum verb verb, const struct fi_msg *m, uint64_t flags)
{
	return post(ep, verb, given_flags(flags), MANY(m->msg_iov, m->iov_count, m->desc), m->addr, 0, 0, m->data, m->context);
}

static ssize_t msg_recv(struct fid_ep *ep, void *buf, size_t len, void *desc, fi_addr_t from, void *context)
{
	return post(ep, VERB_RECV, RX_FLAGS(ep), ONE(buf, len, desc), from, 0, 0, 0, context);
}

static ssize_t msg_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count, fi_addr_t from, void *context)
{
	return post(ep, VERB_RECV, RX_FLAGS(ep), MANY(iov, count, desc), from, 0, 0, 0, context);
}

static ssize_t msg_recvmsg(struct fid_ep *ep, const struct fi_msg *m, uint64_t flags) { return post_msg(ep, VERB_RECV, m, flags); }

static ssize_t msg_send(struct fid_ep *ep, const void *buf, size_t len, void *desc, fi_addr_t to, void *context)
{
	return post(ep, VERB_SEND, TX_FLAGS(ep), ONE(buf, len, desc), to, 0, 0, 0, context);
}

static ssize_t msg_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count, fi_addr_t to, void *context)
{
	return post(ep, VERB_SEND, TX_FLAGS(ep), MANY(iov, count, desc), to, 0, 0, 0, context);
}

static ssize_t msg_sendmsg(struct fid_ep *ep, const struct fi_msg *m, uint64_t flags) { return post_msg(ep, VERB_SEND, m, flags); }

static ssize_t msg_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t to)
{
	return post(ep, VERB_SEND, INJECT | (TX_FLAGS(ep) & FI_MULTICAST), ONE(buf, len, NULL), to, 0, 0, 0, NULL);
}

static ssize_t msg_senddata(struct fid_ep *ep, const void *buf, size_t len, void *desc, uint64_t data, fi_addr_t to, void *context)
{
	return post(ep, VERB_SEND, TX_FLAGS(ep) | FI_REMOTE_CQ_DATA, ONE(buf, len, desc), to, 0, 0, data, context);
}

static ssize_t msg_injectdata(struct fid_ep *ep, const void *buf, size_t len, uint64_t data, fi_addr_t to)
{
	return post(ep, VERB_SEND, INJECT | FI_REMOTE_CQ_DATA, ONE(buf, len, NULL), to, 0, 0, data, NULL);
}

struct fi_ops_msg weft_msg_ops = {
	.size = sizeof weft_msg_ops,
	.recv = msg_recv,
	.recvv = msg_recvv,
	.recvmsg = msg_recvmsg,
	.send = msg_send,
	.sendv = msg_sendv,
	.sendmsg = msg_sendmsg,
	.inject = msg_inject,
	.senddata = msg_senddata,
	.injectdata = msg_injectdata,
};

static ssize_t tag_recv(struct fid_ep *ep, void *buf, size_t len, void *desc, fi_addr_t from, uint64_t tag, uint64_t ignore,
			void *context)
{
	return post(ep, VERB_RECV, RX_FLAGS(ep) | FI_TAGGED, ONE(buf, len, desc), from, tag, ignore, 0, context);
}

static ssize_t tag_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count, fi_addr_t from, uint64_t tag,
			 uint64_t ignore, void *context)
{
	return post(ep, VERB_RECV, RX_FLAGS(ep) | FI_TAGGED, MANY(iov, count, desc), from, tag, ignore, 0, context);
}

static ssize_t tag_recvmsg(struct fid_ep *ep, const struct fi_msg_tagged *m, uint64_t flags)
{
	return post(ep, VERB_RECV, given_flags(flags) | FI_TAGGED, tagged_room(m, flags), m->addr, m->tag, m->ignore, 0, m->context);
}

static ssize_t tag_send(struct fid_ep *ep, const void *buf, size_t len, void *desc, fi_addr_t to, uint64_t tag, void *context)
{
	return post(ep, VERB_SEND, TX_FLAGS(ep) | FI_TAGGED, ONE(buf, len, desc), to, tag, 0, 0, context);
}

static ssize_t tag_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count, fi_addr_t to, uint64_t tag,
			 void *context)
{
	return post(ep, VERB_SEND, TX_FLAGS(ep) | FI_TAGGED, MANY(iov, count, desc), to, tag, 0, 0, context);
}

static ssize_t tag_sendmsg(struct fid_ep *ep, const struct fi_msg_tagged *m, uint64_t flags)
{
	return post(ep, VERB_SEND, given_flags(flags) | FI_TAGGED, MANY(m->msg_iov, m->iov_count, m->desc), m->addr, m->tag, 0,
		    m->data, m->context);
}

static ssize_t tag_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t to, uint64_t tag)
{
	return post(ep, VERB_SEND, INJECT | FI_TAGGED, ONE(buf, len, NULL), to, tag, 0, 0, NULL);
}

static ssize_t tag_senddata(struct fid_ep *ep, const void *buf, size_t len, void *desc, uint64_t data, fi_addr_t to,
			    uint64_t tag, void *context)
{
	return post(ep, VERB_SEND, TX_FLAGS(ep) | FI_TAGGED | FI_REMOTE_CQ_DATA, ONE(buf, len, desc), to, tag, 0, data, context);
}

static ssize_t tag_injectdata(struct fid_ep *ep, const void *buf, size_t len, uint64_t data, fi_addr_t to, uint64_t tag)
{
	return post(ep, VERB_SEND, INJECT | FI_TAGGED | FI_REMOTE_CQ_DATA, ONE(buf, len, NULL), to, tag, 0, data, NULL);
}

struct fi_ops_tagged weft_tagged_ops = {
	.size = sizeof weft_tagged_ops,
	.recv = tag_recv,
	.recvv = tag_recvv,
	.recvmsg = tag_recvmsg,
	.send = tag_send,
	.sendv = tag_sendv,
	.sendmsg = tag_sendmsg,
	.inject = tag_inject,
	.senddata = tag_senddata,
	.injectdata = tag_injectdata,
};
