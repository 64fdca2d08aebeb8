/*
 * One endpoint of libfabric's tcp provider, driven over standard input.
 *
 *	peer rdm|msg HOST offset|virtual
 *
 * It prints its libfabric version, then answers each command with one line,
 * and makes progress while it waits for the next. It ends with its input.
 *
 *	open                       port PORT          (rdm)
 *	insert PORT                ok                 (rdm)
 *	listen                     port PORT          (msg)
 *	accept TEXT, reject TEXT   request TEXT       (msg)
 *	connect PORT TEXT          ok                 (msg)
 *	event                      connected TEXT, refused TEXT or shutdown
 *	send HOW TAG DATA SIZE     ok
 *	recv HOW TAG SIZE          ok
 *	sent                       sent
 *	received                   received TAG DATA SIZE intact|corrupt
 *	region TAG SIZE            region KEY ADDRESS
 *	digest                     DIGEST             (of that region)
 *	written                    written DATA SIZE  (by the peer, with CQ data)
 *	write HOW TAG DATA SEGMENTS, read - 0 0 SEGMENTS
 *	                           DIGEST or failed   (of the bytes moved)
 *
 * HOW has t for tagged, d for CQ data and c for delivery-complete. A message
 * holds the pattern that its TAG seeds, whether it is tagged or not; so do a
 * write and a new region, which replaces the last. SEGMENTS is KEY ADDRESS SIZE,
 * one to four times. A DIGEST is the 64-bit FNV-1a hash.
 */
#define _GNU_SOURCE
#include <inttypes.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#define CHECK(call) check((call), #call)

enum { LIFETIME = 60, MAX_TEXT = 256, MAX_SEGMENTS = 4 };

/* FI_MR_BASIC, which newer headers deprecate: the one hint for which tcp grants virtual addresses. */
enum { BASIC_REGIONS = 1 };

struct operation {
	uint64_t seed;
	uint8_t bytes[];
};

static const char *host;
static int virtual;
static enum fi_ep_type type;
static struct fi_info *local;
static struct fid_fabric *fabric;
static struct fid_domain *domain;
static struct fid_eq *eq;
static struct fid_cq *sends, *receives;
static struct fid_av *av;
static struct fid_pep *listener;
static struct fid_ep *ep;
static fi_addr_t peer = FI_ADDR_UNSPEC;

static struct {
	struct fid_mr *mr;
	uint8_t *bytes;
	size_t size;
} region;

static union {
	struct fi_eq_cm_entry entry;
	char room[sizeof(struct fi_eq_cm_entry) + MAX_TEXT];
} event;

static void check(ssize_t result, const char *what)
{
	if (result < 0) {
		printf("%s: %s\n", what, fi_strerror(-result));
		exit(1);
	}
}

static uint8_t pattern(uint64_t seed, size_t i)
{
	return (uint32_t)(seed + i) * 2654435761u >> 24;
}

static void fill(uint8_t *bytes, uint64_t seed, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = pattern(seed, i);
}

static void print_digest(const uint8_t *bytes, size_t size)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ bytes[i]) * 0x100000001b3;
	printf("%" PRIu64 "\n", hash);
}

static uint64_t send_flags(const char *how)
{
	return FI_COMPLETION | (strchr(how, 'd') ? FI_REMOTE_CQ_DATA : 0) | (strchr(how, 'c') ? FI_DELIVERY_COMPLETE : 0);
}

static struct fi_info *describe(const char *port, uint64_t flags)
{
	struct fi_info *hints = fi_allocinfo(), *info;

	hints->caps = FI_MSG | FI_RMA | (type == FI_EP_RDM ? FI_TAGGED : 0);
	hints->domain_attr->mr_mode = virtual ? BASIC_REGIONS : 0;
	hints->ep_attr->type = type;
	hints->ep_attr->protocol = type == FI_EP_RDM ? FI_PROTO_XNET : FI_PROTO_SOCK_TCP;
	hints->fabric_attr->prov_name = strdup("tcp");
	CHECK(fi_getinfo(FI_VERSION(1, 17), host, port, flags, hints, &info));
	fi_freeinfo(hints);
	return info;
}

static void open_endpoint(struct fi_info *info)
{
	struct fi_cq_attr cq_attr = {.format = FI_CQ_FORMAT_TAGGED};
	struct fi_av_attr av_attr = {.type = FI_AV_TABLE};

	CHECK(fi_domain(fabric, info, &domain, NULL));
	CHECK(fi_cq_open(domain, &cq_attr, &sends, NULL));
	CHECK(fi_cq_open(domain, &cq_attr, &receives, NULL));
	CHECK(fi_endpoint(domain, info, &ep, NULL));
	if (type == FI_EP_RDM) {
		CHECK(fi_av_open(domain, &av_attr, &av, NULL));
		CHECK(fi_ep_bind(ep, &av->fid, 0));
	} else {
		CHECK(fi_ep_bind(ep, &eq->fid, 0));
	}
	CHECK(fi_ep_bind(ep, &sends->fid, FI_TRANSMIT));
	CHECK(fi_ep_bind(ep, &receives->fid, FI_RECV));
	CHECK(fi_enable(ep));
}

static void print_port(struct fid *named)
{
	struct sockaddr_in6 name; /* the port is at the same place in both families */
	size_t size = sizeof(name);

	CHECK(fi_getname(named, &name, &size));
	printf("port %d\n", ntohs(name.sin6_port));
}

static void progress(void)
{
	if (ep)
		fi_cq_read(receives, NULL, 0);
}

/* Waits for an event and prints it. */
static void await_event(void)
{
	struct fi_eq_err_entry failure = {0};
	uint32_t kind;
	ssize_t size;

	while ((size = fi_eq_read(eq, &kind, &event, sizeof(event), 0)) == -FI_EAGAIN) {
		progress();
		usleep(100);
	}
	if (size == -FI_EAVAIL) {
		CHECK(fi_eq_readerr(eq, &failure, 0));
		check(failure.err == FI_ECONNREFUSED ? 0 : -failure.err, "event");
		printf("refused %.*s\n", (int)failure.err_data_size, (char *)failure.err_data);
		return;
	}
	check(size, "event");
	printf("%s %.*s\n", kind == FI_CONNREQ ? "request" : kind == FI_CONNECTED ? "connected" : "shutdown",
	       (int)(size - sizeof(event.entry)), (char *)event.entry.data);
}

/* Waits for a completion, and returns a negative code if it is a failure. */
static ssize_t await_outcome(struct fid_cq *cq, struct fi_cq_tagged_entry *entry)
{
	struct fi_cq_err_entry failure = {0};
	ssize_t count;

	while ((count = fi_cq_read(cq, entry, 1)) == -FI_EAGAIN)
		sched_yield();
	if (count == -FI_EAVAIL) {
		CHECK(fi_cq_readerr(cq, &failure, 0));
		count = -failure.err;
	}
	return count;
}

static struct fi_cq_tagged_entry await_completion(struct fid_cq *cq)
{
	struct fi_cq_tagged_entry entry;

	check(await_outcome(cq, &entry), "completion");
	return entry;
}

static void post(int sending, const char *how, uint64_t tag, uint64_t data, size_t size)
{
	struct operation *op = calloc(1, sizeof(*op) + size);
	struct iovec iov = {op->bytes, size};
	struct fi_msg msg = {.msg_iov = &iov, .iov_count = 1, .addr = peer, .context = op, .data = data};
	struct fi_msg_tagged tagged = {.msg_iov = &iov, .iov_count = 1, .addr = peer, .context = op, .data = data, .tag = tag};
	uint64_t flags = sending ? send_flags(how) : FI_COMPLETION;
	ssize_t result;

	op->seed = tag;
	if (sending)
		fill(op->bytes, tag, size);
	do {
		if (strchr(how, 't'))
			result = sending ? fi_tsendmsg(ep, &tagged, flags) : fi_trecvmsg(ep, &tagged, flags);
		else
			result = sending ? fi_sendmsg(ep, &msg, flags) : fi_recvmsg(ep, &msg, flags);
		progress();
	} while (result == -FI_EAGAIN && sched_yield() == 0);
	check(result, "post");
	puts("ok");
}

static void print_received(void)
{
	struct fi_cq_tagged_entry entry = await_completion(receives);
	struct operation *op = entry.op_context;
	size_t good = 0;

	while (good < entry.len && op->bytes[good] == pattern(op->seed, good))
		good++;
	printf("received %" PRIu64 " %" PRIu64 " %zu %s\n", entry.flags & FI_TAGGED ? entry.tag : 0,
	       entry.flags & FI_REMOTE_CQ_DATA ? entry.data : 0, entry.len, good == entry.len ? "intact" : "corrupt");
	free(op);
}

static void open_region(uint64_t seed, size_t size)
{
	if (region.mr)
		CHECK(fi_close(&region.mr->fid));
	region.bytes = realloc(region.bytes, size);
	region.size = size;
	fill(region.bytes, seed, size);
	CHECK(fi_mr_reg(domain, region.bytes, size, FI_REMOTE_READ | FI_REMOTE_WRITE, 0, seed, 0, &region.mr, NULL));
	printf("region %" PRIu64 " %" PRIuPTR "\n", fi_mr_key(region.mr), virtual ? (uintptr_t)region.bytes : 0);
}

/* Reads or writes the peer's memory, and waits for the outcome. */
static void access_peer(int writing, const char *how, uint64_t seed, uint64_t data, const char *text)
{
	struct fi_rma_iov segments[MAX_SEGMENTS], *s = segments;
	struct iovec iov = {0};
	struct fi_msg_rma msg = {.msg_iov = &iov, .iov_count = 1, .addr = peer, .rma_iov = segments, .data = data};
	struct fi_cq_tagged_entry entry;
	ssize_t result;
	int used;

	for (; s < segments + MAX_SEGMENTS && sscanf(text, "%" SCNu64 " %" SCNu64 " %zu%n", &s->key, &s->addr, &s->len, &used) == 3; s++) {
		iov.iov_len += s->len;
		text += used;
	}
	msg.rma_iov_count = s - segments;
	iov.iov_base = calloc(1, iov.iov_len + 1);
	if (writing)
		fill(iov.iov_base, seed, iov.iov_len);
	do {
		result = writing ? fi_writemsg(ep, &msg, send_flags(how)) : fi_readmsg(ep, &msg, FI_COMPLETION);
		progress();
	} while (result == -FI_EAGAIN && sched_yield() == 0);
	check(result, "access");
	if (await_outcome(sends, &entry) < 0)
		puts("failed");
	else
		print_digest(iov.iov_base, iov.iov_len);
	free(iov.iov_base);
}

static void print_written(void)
{
	const uint64_t flags = FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA;
	struct fi_cq_tagged_entry entry = await_completion(receives);

	check((entry.flags & flags) == flags ? 0 : -FI_EBADFLAGS, "written");
	printf("written %" PRIu64 " %zu\n", entry.data, entry.len);
}

static void obey(const char *line)
{
	char word[16], text[MAX_TEXT + 1];
	uint64_t tag, data;
	size_t size;
	int used;

	if (!strcmp(line, "open\n")) {
		open_endpoint(local);
		print_port(&ep->fid);
	} else if (sscanf(line, "insert %15s", word) == 1) {
		CHECK(fi_av_insert(av, describe(word, 0)->dest_addr, 1, &peer, 0, NULL));
		puts("ok");
	} else if (!strcmp(line, "listen\n")) {
		CHECK(fi_passive_ep(fabric, local, &listener, NULL));
		CHECK(fi_pep_bind(listener, &eq->fid, 0));
		CHECK(fi_listen(listener));
		print_port(&listener->fid);
	} else if (sscanf(line, "accept %256s", text) == 1) {
		await_event();
		open_endpoint(event.entry.info);
		CHECK(fi_accept(ep, text, strlen(text)));
	} else if (sscanf(line, "reject %256s", text) == 1) {
		await_event();
		CHECK(fi_reject(listener, event.entry.info->handle, text, strlen(text)));
	} else if (sscanf(line, "connect %15s %256s", word, text) == 2) {
		struct fi_info *remote = describe(word, 0);

		open_endpoint(remote);
		CHECK(fi_connect(ep, remote->dest_addr, text, strlen(text)));
		puts("ok");
	} else if (!strcmp(line, "event\n")) {
		await_event();
	} else if (sscanf(line, "send %15s %" SCNu64 " %" SCNu64 " %zu", word, &tag, &data, &size) == 4) {
		post(1, word, tag, data, size);
	} else if (sscanf(line, "recv %15s %" SCNu64 " %zu", word, &tag, &size) == 3) {
		post(0, word, tag, 0, size);
	} else if (!strcmp(line, "sent\n")) {
		free(await_completion(sends).op_context);
		puts("sent");
	} else if (!strcmp(line, "received\n")) {
		print_received();
	} else if (sscanf(line, "region %" SCNu64 " %zu", &tag, &size) == 2) {
		open_region(tag, size);
	} else if (!strcmp(line, "digest\n")) {
		print_digest(region.bytes, region.size);
	} else if (!strcmp(line, "written\n")) {
		print_written();
	} else if (sscanf(line, "write %15s %" SCNu64 " %" SCNu64 "%n", word, &tag, &data, &used) == 3) {
		access_peer(1, word, tag, data, line + used);
	} else if (sscanf(line, "read %15s %" SCNu64 " %" SCNu64 "%n", word, &tag, &data, &used) == 3) {
		access_peer(0, word, tag, data, line + used);
	} else {
		check(-FI_EINVAL, line);
	}
}

int main(int argc, char **argv)
{
	struct fi_eq_attr eq_attr = {.wait_obj = FI_WAIT_UNSPEC};
	struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
	char line[512];

	if (argc != 4)
		return 2;
	alarm(LIFETIME); /* bounds every loop, even if the test has died */
	setvbuf(stdin, NULL, _IONBF, 0);
	setvbuf(stdout, NULL, _IOLBF, 0);
	type = strcmp(argv[1], "rdm") ? FI_EP_MSG : FI_EP_RDM;
	host = argv[2];
	virtual = !strcmp(argv[3], "virtual");
	local = describe("0", FI_SOURCE);
	CHECK(fi_fabric(local->fabric_attr, &fabric, NULL));
	CHECK(fi_eq_open(fabric, &eq_attr, &eq, NULL));
	printf("libfabric %d.%d\n", FI_MAJOR(fi_version()), FI_MINOR(fi_version()));
	for (;;) {
		while (poll(&input, 1, 1) == 0)
			progress();
		if (!fgets(line, sizeof(line), stdin))
			return ep ? -fi_close(&ep->fid) : 0;
		obey(line);
	}
}
