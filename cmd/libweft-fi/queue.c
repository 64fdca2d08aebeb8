//go:build libfabric

// The calls on completion queues, event queues and counters.

#include <stdio.h>

#include "entry.h"

static const char *error_text(struct fid *queue, int code, char *buf, size_t len)
{
	const char *text = weft_forked ? NULL : weftErrorText(HANDLE(queue), code);
	if (!text)
		text = fi_strerror(code);
	if (!buf || !len)
		return text;
	snprintf(buf, len, "%s", text);
	return buf;
}

// The condition of a blocking read is a hint, which a provider may ignore.
static ssize_t cq_sreadfrom(struct fid_cq *cq, void *buf, size_t count, fi_addr_t *from, const void *cond, int timeout)
{
	take_turns();
	return GO(weft_read_cq(SELF(cq), buf, count, from, timeout));
}

static ssize_t cq_sread(struct fid_cq *cq, void *buf, size_t count, const void *cond, int timeout)
{
	return cq_sreadfrom(cq, buf, count, NULL, cond, timeout);
}

static ssize_t cq_readfrom(struct fid_cq *cq, void *buf, size_t count, fi_addr_t *from)
{
	return cq_sreadfrom(cq, buf, count, from, NULL, 0);
}

static ssize_t cq_read(struct fid_cq *cq, void *buf, size_t count) { return cq_readfrom(cq, buf, count, NULL); }

static ssize_t cq_readerr(struct fid_cq *cq, struct fi_cq_err_entry *buf, uint64_t flags)
{
	return GO(weftReadCQError(HANDLE(cq), (struct cq_err_entry *)buf));
}

static int cq_signal(struct fid_cq *cq) { return GO(weftSignal(HANDLE(cq))); }

static const char *cq_strerror(struct fid_cq *cq, int code, const void *data, char *buf, size_t len)
{
	return error_text(&cq->fid, code, buf, len);
}

struct fi_ops_cq weft_cq_ops = {
	.size = sizeof weft_cq_ops,
	.read = cq_read,
	.readfrom = cq_readfrom,
	.readerr = cq_readerr,
	.sread = cq_sread,
	.sreadfrom = cq_sreadfrom,
	.signal = cq_signal,
	.strerror = cq_strerror,
};

static ssize_t eq_sread(struct fid_eq *eq, uint32_t *event, void *buf, size_t len, int timeout, uint64_t flags)
{
	return GO(weftReadEQ(HANDLE(eq), event, buf, len, timeout, flags));
}

static ssize_t eq_read(struct fid_eq *eq, uint32_t *event, void *buf, size_t len, uint64_t flags)
{
	return eq_sread(eq, event, buf, len, 0, flags);
}

static ssize_t eq_readerr(struct fid_eq *eq, struct fi_eq_err_entry *buf, uint64_t flags)
{
	return GO(weftReadEQError(HANDLE(eq), (struct eq_err_entry *)buf, flags));
}

static ssize_t eq_write(struct fid_eq *eq, uint32_t event, const void *buf, size_t len, uint64_t flags)
{
	return GO(weftWriteEQ(HANDLE(eq), event, (void *)buf, len));
}

static const char *eq_strerror(struct fid_eq *eq, int code, const void *data, char *buf, size_t len)
{
	return error_text(&eq->fid, code, buf, len);
}

struct fi_ops_eq weft_eq_ops = {
	.size = sizeof weft_eq_ops,
	.read = eq_read,
	.readerr = eq_readerr,
	.write = eq_write,
	.sread = eq_sread,
	.strerror = eq_strerror,
};

// A read has no way to fail, so a forked child sees no success and one error.
static uint64_t cntr_read(struct fid_cntr *cntr)
{
	take_turns();
	return weft_forked ? 0 : weftReadCounter(HANDLE(cntr), false);
}

static uint64_t cntr_readerr(struct fid_cntr *cntr) { return weft_forked ? 1 : weftReadCounter(HANDLE(cntr), true); }

static int cntr_add(struct fid_cntr *cntr, uint64_t n) { return GO(weftAddCounter(HANDLE(cntr), n, false)); }

static int cntr_adderr(struct fid_cntr *cntr, uint64_t n) { return GO(weftAddCounter(HANDLE(cntr), n, true)); }

static int cntr_set(struct fid_cntr *cntr, uint64_t n) { return GO(weftSetCounter(HANDLE(cntr), n, false)); }

static int cntr_seterr(struct fid_cntr *cntr, uint64_t n) { return GO(weftSetCounter(HANDLE(cntr), n, true)); }

static int cntr_wait(struct fid_cntr *cntr, uint64_t threshold, int timeout)
{
	return GO(weftWaitCounter(HANDLE(cntr), threshold, timeout));
}

struct fi_ops_cntr weft_cntr_ops = {
	.size = sizeof weft_cntr_ops,
	.read = cntr_read,
	.readerr = cntr_readerr,
	.add = cntr_add,
	.set = cntr_set,
	.wait = cntr_wait,
	.adderr = cntr_adderr,
	.seterr = cntr_seterr,
};
