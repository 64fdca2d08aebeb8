// Does the work of "weft bench" through libfabric, and prints the same JSON.
//
//	fabric PROVIDER safe|domain lat|rate|more|bw SIZE,... COUNT SECONDS WORKING_SET SENDERS
//
// The second argument is the threading model. With a COUNT of 0, each size takes about SECONDS.
// The test "more" is "rate" with FI_MORE on all but the last of a window.
// Messages take turns in WORKING_SET bytes, or with 0 share a buffer.
// The leader sends from SENDERS endpoints in turn, which share its queue.
// It forks its own peer, and pins the two to CPUs 0 and 1.

#define _GNU_SOURCE
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { WINDOW = 64, TAG = 1, TIME_LIMIT = 120 };

// A pool is the buffers of one direction, end to end. They take turns.
struct pool {
	char *start;
	size_t size, length, at;
};

static struct fid_ep *ep, *senders[WINDOW];
static struct fid_cq *cq;
static fi_addr_t peer;
static struct pool out, in;
static long window, pending, sender_count, turn;
static int leader, control, more;

#define OK(call) check(call, #call)

static ssize_t check(ssize_t result, const char *what)
{
	if (result < 0) {
		fprintf(stderr, "%s: %s\n", what, fi_strerror(-result));
		exit(1);
	}
	return result;
}

static void poll_once(void)
{
	struct fi_cq_tagged_entry done[2 * WINDOW];
	ssize_t n = fi_cq_read(cq, done, 2 * WINDOW);
	if (n != -FI_EAGAIN)
		pending -= OK(n);
}

static void reap(long keep)
{
	while (pending > keep)
		poll_once();
}

#define POST(call) do { \
	ssize_t err; \
	while ((err = (call)) == -FI_EAGAIN) \
		poll_once(); \
	OK(err); \
	pending++; \
} while (0)

// fill gives a pool as many buffers as fit in the working set, and at least one.
static void fill(struct pool *p, size_t size, size_t working_set)
{
	size_t length = working_set > size ? working_set / size * size : size;
	free(p->start);
	OK(-posix_memalign((void **)&p->start, 4096, length));
	*p = (struct pool){memset(p->start, 0x5a, length), size, length, 0};
}

static char *next(struct pool *p)
{
	char *buffer = p->start + p->at;
	if ((p->at += p->size) == p->length)
		p->at = 0;
	return buffer;
}

#define MESSAGE(buffer, size, peer) (&(struct fi_msg_tagged){&(struct iovec){buffer, size}, NULL, 1, peer, TAG})

static void post_sends(long n)
{
	for (; n > 0; n--) {
		char *buffer = next(&out);
		POST(more && n > 1 ? fi_tsendmsg(ep, MESSAGE(buffer, out.size, peer), FI_MORE | FI_COMPLETION)
				   : fi_tsend(senders[turn], buffer, out.size, NULL, peer, TAG, NULL));
		if (++turn == sender_count)
			turn = 0;
	}
}

static void post_recvs(long n)
{
	for (; n > 0; n--) {
		char *buffer = next(&in);
		POST(more && n > 1 ? fi_trecvmsg(ep, MESSAGE(buffer, in.size, FI_ADDR_UNSPEC), FI_MORE | FI_COMPLETION)
				   : fi_trecv(ep, buffer, in.size, NULL, FI_ADDR_UNSPEC, TAG, 0, NULL));
	}
}

static long least(long a, long b) { return a < b ? a : b; }

// meet waits for the peer, and keeps making progress for it meanwhile. It returns the leader's value.
static double meet(double ours)
{
	double theirs;
	OK(write(control, &ours, sizeof ours) == sizeof ours ? 0 : -FI_EIO);
	for (ssize_t n; (n = recv(control, &theirs, sizeof theirs, MSG_DONTWAIT)) != sizeof theirs; poll_once())
		OK(n == 0 ? -FI_ECONNRESET : 0);
	return leader ? ours : theirs;
}

// A stream has another window in flight besides the one that it waits for.
static long ahead(void) { return window > 1 ? window : 0; }

static void lead(long count)
{
	for (; count > 0; count -= window) {
		post_sends(least(window, count));
		post_recvs(1);
		reap(ahead() / window);
	}
	reap(0);
}

static void follow(long count)
{
	for (; count > 0; count -= window) {
		reap(count > window ? least(ahead(), count - window) : 0);
		if (window == 1)
			post_sends(1);
		post_recvs(least(window, count - window - ahead()));
		if (window > 1)
			post_sends(1);
	}
	reap(0);
}

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

// pass returns, on both sides, how many seconds count messages took the leader.
static double pass(long count)
{
	long arrivals = leader ? (count + window - 1) / window : count;
	size_t written = least(arrivals * in.size, in.length);
	memset(in.start, 0, written);
	in.at = out.at = 0;
	if (!leader)
		post_recvs(least(window + ahead(), count));
	meet(0);
	double start = now();
	(leader ? lead : follow)(count);
	double seconds = meet(now() - start);
	OK(memchr(in.start, 0, written) ? -FI_EIO : 0);
	return seconds;
}

// calibrate warms up with ever longer passes, and returns the count that would take budget seconds.
static long calibrate(double budget)
{
	double fits = 1; // by the best pass, so that a hiccup does not end the warm-up
	for (long count = 1; count <= 2 || count < fits / 2 || count / 2 < least(window, fits); count *= 2) {
		double pace = count * budget / pass(count);
		fits = pace > fits ? pace : fits;
	}
	return fits > window ? (long)fits / window * window : fits;
}

static void measure(long size, long count, double budget, long working_set)
{
	int sends = leader || window == 1, receives = !leader || window == 1;
	fill(&out, sends ? size : 1, sends ? working_set : 0);
	fill(&in, receives ? size : 1, receives ? working_set : 0);
	if (count == 0)
		count = calibrate(budget);
	else
		pass(count / 4 > window ? count / 4 : least(window, count));
	double seconds = pass(count);
	if (leader && window == 1)
		printf("{\"size\":%ld,\"usec\":%g}\n", size, seconds / count / 2 * 1e6);
	else if (leader)
		printf("{\"size\":%ld,\"msgs_per_sec\":%g}\n", size, count / seconds);
}

static void open_endpoint(const char *provider, enum fi_threading threading)
{
	struct fi_info *hints = fi_allocinfo(), *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	hints->caps = FI_TAGGED;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->threading = threading;
	hints->fabric_attr->prov_name = strdup(provider);
	int named = strcmp(provider, "shm");
	OK(fi_getinfo(FI_VERSION(1, 17), named ? "127.0.0.1" : NULL, NULL, named ? FI_SOURCE : 0, hints, &info));
	OK(fi_fabric(info->fabric_attr, &fabric, NULL));
	OK(fi_domain(fabric, info, &domain, NULL));
	OK(fi_av_open(domain, &(struct fi_av_attr){.type = FI_AV_TABLE}, &av, NULL));
	OK(fi_cq_open(domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_TAGGED}, &cq, NULL));
	for (long i = 0; i < sender_count; i++) {
		OK(fi_endpoint(domain, info, &senders[i], NULL));
		OK(fi_ep_bind(senders[i], &av->fid, 0));
		OK(fi_ep_bind(senders[i], &cq->fid, FI_TRANSMIT | FI_RECV));
		OK(fi_enable(senders[i]));
	}
	ep = senders[0];

	char name[256] = "";
	OK(fi_getname(&ep->fid, name, &(size_t){sizeof name}));
	OK(write(control, name, sizeof name) == sizeof name && read(control, name, sizeof name) == sizeof name ? 0 : -FI_EIO);
	OK(fi_av_insert(av, name, 1, &peer, 0, NULL) == 1 ? 0 : -FI_EINVAL);
}

int main(int argc, char **argv)
{
	int ends[2], status = 0;
	if (argc != 9 || atol(argv[8]) < 1 || atol(argv[8]) > WINDOW || socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends)) {
		fprintf(stderr, "usage: %s PROVIDER safe|domain lat|rate|more|bw SIZE,... COUNT SECONDS WORKING_SET SENDERS\n", argv[0]);
		return 2;
	}
	window = strcmp(argv[3], "lat") ? WINDOW : 1;
	more = !strcmp(argv[3], "more");
	leader = OK(fork()) != 0;
	sender_count = leader ? atol(argv[8]) : 1;
	control = ends[leader];
	close(ends[!leader]);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(TIME_LIMIT);
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(!leader, &cpus);
	OK(sched_setaffinity(0, sizeof cpus, &cpus) ? -FI_EINVAL : 0);

	open_endpoint(argv[1], strcmp(argv[2], "safe") ? FI_THREAD_DOMAIN : FI_THREAD_SAFE);
	for (char *size; (size = strsep(&argv[4], ","));) {
		OK(atol(size) > 0 ? 0 : -FI_EINVAL);
		measure(atol(size), atol(argv[5]), atof(argv[6]), atol(argv[7]));
	}
	for (long i = 0; i < sender_count; i++)
		OK(fi_close(&senders[i]->fid));
	return leader && (wait(&status) < 0 || status != 0);
}
