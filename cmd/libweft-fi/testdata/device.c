/* FI_HMEM with FI_HMEM_CUDA, on whichever driver the loader finds. */
#include <dlfcn.h>
#include <stdbool.h>

#include "harness.h"

/* The oldest headers lack it. */
enum { OPT_CUDA_API_PERMITTED = 10 };

static void *driver;

#define CU(name, types, ...) do { \
	int (*call_)types = dlsym(driver, #name); \
	CHECK(call_); \
	OK(call_(__VA_ARGS__)); \
} while (0)

static void load_driver(void)
{
	void *context;
	CHECK(driver = dlopen("libcuda.so.1", RTLD_NOW));
	CU(cuInit, (unsigned), 0);
	CU(cuDevicePrimaryCtxRetain, (void **, int), &context, 0);
	CU(cuCtxPushCurrent_v2, (void *), context);
}

/* A buffer is registered memory of either kind. */
struct buffer {
	char *at;
	size_t len;
	bool on_device;
	struct fid_mr *mr;
	void *desc;
};

static int register_as(struct buffer *m, enum fi_hmem_iface iface, int device, uint64_t flags)
{
	static uint64_t key;
	struct fi_mr_attr attr = {
		.mr_iov = &(struct iovec){m->at, m->len}, .iov_count = 1, .requested_key = ++key, .iface = iface, .device.cuda = device,
		.access = FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE,
	};
	return fi_mr_regattr(domain, &attr, flags, &m->mr);
}

static void fill(struct buffer m, uint32_t seed)
{
	char *bytes = pattern(m.len, seed);
	if (m.on_device) {
		CU(cuMemcpyHtoD_v2, (void *, const void *, size_t), m.at, bytes, m.len);
		CU(cuCtxSynchronize, (void));
	} else {
		memcpy(m.at, bytes, m.len);
	}
	free(bytes);
}

static bool holds(struct buffer m, size_t from, size_t len, uint32_t seed)
{
	if (!m.on_device)
		return has_pattern(m.at + from, len, seed);
	char *bytes = malloc(len);
	CU(cuMemcpyDtoH_v2, (void *, const void *, size_t), bytes, m.at + from, len);
	bool same = has_pattern(bytes, len, seed);
	free(bytes);
	return same;
}

/* buffer returns one that lasts as long as the process, and whose region ends with the case. */
static struct buffer buffer(bool on_device, size_t len, uint32_t seed)
{
	struct buffer m = {.len = len, .on_device = on_device};
	if (on_device)
		CU(cuMemAlloc_v2, (char **, size_t), &m.at, len);
	else
		CHECK(m.at = malloc(len));
	OPEN(m.mr, register_as(&m, on_device ? FI_HMEM_CUDA : FI_HMEM_SYSTEM, 0, on_device ? FI_HMEM_DEVICE_ONLY : 0));
	m.desc = fi_mr_desc(m.mr);
	fill(m, seed);
	return m;
}

static void ask_for_devices(void)
{
	hints->caps |= FI_HMEM | FI_RMA | FI_ATOMIC;
	hints->domain_attr->mr_mode = FI_MR_HMEM;
}

static int getinfo(void)
{
	fi_freeinfo(info);
	info = NULL;
	return fi_getinfo(version, "127.0.0.1", NULL, FI_SOURCE, hints, &info);
}

static void discovery(void)
{
	hints->caps = 0;
	hints->domain_attr->mr_mode = FI_MR_HMEM;
	OK(getinfo());
	EQUAL((info->caps | info->tx_attr->caps | info->rx_attr->caps) & FI_HMEM, 0);
	EQUAL(info->domain_attr->mr_mode, 0);

	hints->caps = FI_MSG | FI_HMEM;
	OK(getinfo());
	CHECK(info->caps & info->tx_attr->caps & info->rx_attr->caps & FI_HMEM);
	EQUAL(info->domain_attr->mr_mode, FI_MR_HMEM);
	EQUAL(info->tx_attr->iov_limit, 1);
	EQUAL(info->rx_attr->iov_limit, 1);

	hints->tx_attr->iov_limit = 2;
	EQUAL(getinfo(), -FI_ENODATA);
	hints->tx_attr->iov_limit = 0;
	hints->domain_attr->mr_mode = 0;
	EQUAL(getinfo(), -FI_ENODATA);
}

static void absent(void)
{
	ask_for_devices();
	EQUAL(getinfo(), -FI_ENODATA);
}

/* Without FI_HMEM, neither descriptors nor a region's iface are read. */
static void unasked(void)
{
	open_pair();
	char got[3];
	struct buffer m = {.at = got, .len = sizeof got};
	OPEN(m.mr, register_as(&m, FI_HMEM_ZE, 7, 0));
	OK(fi_recv(b.ep, got, sizeof got, CTX(5), ANY, NULL));
	OK(fi_sendv(a.ep, &(struct iovec){"hi", 3}, CTX(5), 1, b.addr, NULL));
	DONE(a.tx, NULL);
	DONE(b.rx, NULL);

	struct fid_ep *ep;
	info->caps |= FI_HMEM;
	EQUAL(fi_endpoint(domain, info, &ep, NULL), -FI_EINVAL);
}

static void transfers(bool here, bool there)
{
	ask_for_devices();
	open_pair();
	struct buffer ours = buffer(here, LARGE, 0), theirs = buffer(there, LARGE + 8, 0);
	uint64_t key = fi_mr_key(theirs.mr);
	size_t sizes[] = {1, 5000, LARGE};
	for (uint32_t i = 0, seed = 1; i < COUNT(sizes); i++) {
		size_t n = sizes[i];
		fill(ours, ++seed);
		OK(fi_recv(b.ep, theirs.at + 8, n, theirs.desc, ANY, CTX(1)));
		OK(fi_send(a.ep, ours.at, n, ours.desc, b.addr, CTX(2)));
		EQUAL(DONE(b.rx, CTX(1)).len, n);
		DONE(a.tx, CTX(2));
		CHECK(holds(theirs, 8, n, seed));

		fill(ours, ++seed);
		OK(fi_tsendv(a.ep, &(struct iovec){ours.at, n}, &ours.desc, 1, b.addr, 9, CTX(3)));
		OK(fi_trecvmsg(b.ep, TAGGED(theirs.at + 1, n, .desc = &theirs.desc, .addr = ANY, .tag = 9, .context = CTX(4)), 0));
		DONE(a.tx, CTX(3));
		DONE(b.rx, CTX(4));
		CHECK(holds(theirs, 1, n, seed));

		fill(ours, ++seed);
		OK(fi_write(a.ep, ours.at, n, ours.desc, b.addr, 3, key, CTX(5)));
		DONE(a.tx, CTX(5));
		CHECK(holds(theirs, 3, n, seed));

		fill(theirs, ++seed);
		OK(fi_read(a.ep, ours.at, n, ours.desc, b.addr, 0, key, CTX(6)));
		DONE(a.tx, CTX(6));
		CHECK(holds(ours, 0, n, seed));
	}
}

/* Device memory keeps its place among messages that are held for FI_MORE. */
static void more(void)
{
	ask_for_devices();
	open_pair();
	struct buffer from[4], to[4];
	for (size_t i = 0; i < COUNT(from); i++)
		from[i] = buffer(i == 2, 100, i), to[i] = buffer(i == 1, 100, 99);
	for (size_t i = 0; i < COUNT(from); i++) {
		uint64_t flags = i + 1 < COUNT(from) ? FI_MORE : 0;
		OK(fi_trecvmsg(b.ep, TAGGED(to[i].at, 100, .desc = &to[i].desc, .addr = ANY), flags));
		OK(fi_tsendmsg(a.ep, TAGGED(from[i].at, 100, .desc = &from[i].desc, .addr = b.addr), flags));
	}
	for (size_t i = 0; i < COUNT(from); i++)
		DONE(a.tx, NULL), DONE(b.rx, NULL);
	for (size_t i = 0; i < COUNT(from); i++)
		CHECK(holds(to[i], 0, 100, i));
}

static void inject(void)
{
	ask_for_devices();
	open_pair();
	size_t n = info->tx_attr->inject_size;
	struct buffer from = buffer(true, n + 1, 1), to = buffer(true, n, 2);
	EQUAL(fi_tsendmsg(a.ep, TAGGED(from.at, n + 1, .desc = &from.desc, .addr = b.addr), FI_INJECT), -FI_EMSGSIZE);
	OK(fi_tsendmsg(a.ep, TAGGED(from.at, n, .desc = &from.desc, .addr = b.addr), FI_INJECT));
	fill(from, 3);
	OK(fi_trecv(b.ep, to.at, n, to.desc, ANY, 0, 0, NULL));
	DONE(b.rx, NULL);
	CHECK(holds(to, 0, n, 1));
}

static void refusals(void)
{
	ask_for_devices();
	open_pair();
	struct buffer m = buffer(true, 4096, 1), host = buffer(false, 4096, 2), other = m;
	EQUAL(register_as(&other, FI_HMEM_ROCR, 0, 0), -FI_ENOSYS);
	EQUAL(register_as(&other, FI_HMEM_CUDA, 4096, 0), -FI_EINVAL);
	other = host;
	EQUAL(register_as(&other, FI_HMEM_CUDA, 0, 0), -FI_EINVAL);
	EQUAL(register_as(&other, FI_HMEM_SYSTEM, 0, FI_HMEM_DEVICE_ONLY), -FI_EBADFLAGS);
	OPEN(other.mr, register_as(&other, FI_HMEM_CUDA, -1, FI_HMEM_HOST_ALLOC));

	EQUAL(fi_send(a.ep, m.at + 1, m.len, m.desc, b.addr, NULL), -FI_EINVAL);
	EQUAL(fi_send(a.ep, m.at - 1, 2, m.desc, b.addr, NULL), -FI_EINVAL);
	struct iovec two[] = {{host.at, 8}, {m.at, 8}};
	EQUAL(fi_sendv(a.ep, two, (void *[]){host.desc, m.desc}, 2, b.addr, NULL), -FI_EINVAL);
	struct fi_msg multi = {.msg_iov = &(struct iovec){m.at, m.len}, .desc = &m.desc, .iov_count = 1, .addr = ANY};
	EQUAL(fi_recvmsg(b.ep, &multi, FI_MULTI_RECV), -FI_ENOSYS);

	uint64_t key = fi_mr_key(host.mr);
	EQUAL(fi_atomic(a.ep, m.at, 1, m.desc, b.addr, 0, key, FI_UINT64, FI_SUM, NULL), -FI_EOPNOTSUPP);
	EQUAL(fi_fetch_atomic(a.ep, host.at, 1, NULL, m.at, m.desc, b.addr, 0, key, FI_UINT64, FI_SUM, NULL), -FI_EOPNOTSUPP);
	OK(fi_atomic(a.ep, host.at, 1, NULL, b.addr, 0, fi_mr_key(m.mr), FI_UINT64, FI_SUM, CTX(1)));
	ENDS(a.tx, CTX(1), FI_EOPNOTSUPP);

	CLOSE(m.mr);
	EQUAL(fi_send(a.ep, m.at, 8, m.desc, b.addr, NULL), -FI_EINVAL);
}

static int set_p2p(int mode) { return fi_setopt(&a.ep->fid, FI_OPT_ENDPOINT, FI_OPT_FI_HMEM_P2P, &mode, sizeof mode); }
static int permit_cuda(bool yes) { return fi_setopt(&a.ep->fid, FI_OPT_ENDPOINT, OPT_CUDA_API_PERMITTED, &yes, sizeof yes); }

static void options(void)
{
	ask_for_devices();
	open_pair();
	OK(set_p2p(FI_HMEM_P2P_PREFERRED));
	EQUAL(set_p2p(FI_HMEM_P2P_REQUIRED), -FI_EOPNOTSUPP);
	EQUAL(set_p2p(FI_HMEM_P2P_DISABLED), -FI_EOPNOTSUPP);
	EQUAL(set_p2p(99), -FI_EINVAL);
	int mode;
	size_t len = sizeof mode;
	OK(fi_getopt(&a.ep->fid, FI_OPT_ENDPOINT, FI_OPT_FI_HMEM_P2P, &mode, &len));
	EQUAL(mode, FI_HMEM_P2P_PREFERRED);
	OK(permit_cuda(true));
	EQUAL(permit_cuda(false), -FI_EOPNOTSUPP);
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		RUN(absent);
		return 0;
	}
	load_driver();
	RUN(discovery);
	RUN(unasked);
	RUN(transfers, true, true);
	RUN(transfers, true, false);
	RUN(transfers, false, true);
	RUN(more);
	RUN(inject);
	RUN(refusals);
	RUN(options);
}
