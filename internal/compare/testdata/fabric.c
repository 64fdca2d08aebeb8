// Does the work of "weft bench" through libfabric, and prints the same JSON.
//
//	fabric PROVIDER safe|domain lat|rate|bw SIZE COUNT
//
// The second argument is the threading model. It forks its own peer, and pins the two to CPUs 0 and 1.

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

static struct fid_ep *ep;
static struct fid_cq *cq;
static fi_addr_t peer;
static char *out, *in;
static size_t out_size, in_size;
static long pending;
static int control;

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

static void reap(void)
{
	while (pending > 0)
		poll_once();
}

#define POST(call) do { \
	ssize_t err; \
	while ((err = (call)) == -FI_EAGAIN) \
		poll_once(); \
	OK(err); \
	pending++; \
} while (0)

static void post_sends(long n)
{
	for (; n > 0; n--)
		POST(fi_tsend(ep, out, out_size, NULL, peer, TAG, NULL));
}

static void post_recvs(long n)
{
	for (; n > 0; n--)
		POST(fi_trecv(ep, in, in_size, NULL, FI_ADDR_UNSPEC, TAG, 0, NULL));
}

static long least(long a, long b) { return a < b ? a : b; }

// meet waits for the peer, and keeps making progress for it meanwhile.
static void meet(void)
{
	char mark = 1;
	OK(write(control, &mark, 1) == 1 ? 0 : -FI_EIO);
	for (ssize_t n; (n = recv(control, &mark, 1, MSG_DONTWAIT)) != 1; poll_once())
		OK(n == 0 ? -FI_ECONNRESET : 0);
}

static void lead(long window, long count)
{
	for (; count > 0; count -= window) {
		post_sends(least(window, count));
		post_recvs(1);
		reap();
	}
}

static void follow(long window, long count)
{
	for (; count > 0; count -= window) {
		reap();
		if (window == 1)
			post_sends(1);
		post_recvs(least(window, count - window));
		if (window > 1)
			post_sends(1);
	}
	reap();
}

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

// pass returns how many seconds count messages took.
static double pass(int leader, long window, long count)
{
	memset(in, 0, in_size);
	if (!leader)
		post_recvs(least(window, count));
	meet();
	double start = now();
	(leader ? lead : follow)(window, count);
	double seconds = now() - start;
	meet();
	OK(memchr(in, 0, in_size) ? -FI_EIO : 0);
	return seconds;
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
	OK(fi_endpoint(domain, info, &ep, NULL));
	OK(fi_ep_bind(ep, &av->fid, 0));
	OK(fi_ep_bind(ep, &cq->fid, FI_TRANSMIT | FI_RECV));
	OK(fi_enable(ep));

	char name[256] = "";
	OK(fi_getname(&ep->fid, name, &(size_t){sizeof name}));
	OK(write(control, name, sizeof name) == sizeof name && read(control, name, sizeof name) == sizeof name ? 0 : -FI_EIO);
	OK(fi_av_insert(av, name, 1, &peer, 0, NULL) == 1 ? 0 : -FI_EINVAL);
}

int main(int argc, char **argv)
{
	int ends[2], status = 0;
	if (argc != 6 || socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends)) {
		fprintf(stderr, "usage: %s PROVIDER safe|domain lat|rate|bw SIZE COUNT\n", argv[0]);
		return 2;
	}
	long window = strcmp(argv[3], "lat") ? WINDOW : 1, size = atol(argv[4]), count = atol(argv[5]);
	int leader = fork() != 0;
	control = ends[leader];
	close(ends[!leader]);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(TIME_LIMIT);
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(!leader, &cpus);
	sched_setaffinity(0, sizeof cpus, &cpus);

	out_size = leader || window == 1 ? size : 1;
	in_size = !leader || window == 1 ? size : 1;
	out = memset(malloc(out_size + 1), 0x5a, out_size);
	in = malloc(in_size + 1);
	open_endpoint(argv[1], strcmp(argv[2], "safe") ? FI_THREAD_DOMAIN : FI_THREAD_SAFE);
	pass(leader, window, count / 4 > window ? count / 4 : window);
	double seconds = pass(leader, window, count);
	OK(fi_close(&ep->fid));
	if (!leader)
		return 0;
	if (window == 1)
		printf("{\"usec\":%g}\n", seconds / count / 2 * 1e6);
	else
		printf("{\"msgs_per_sec\":%g}\n", count / seconds);
	return wait(&status) < 0 || status != 0;
}
