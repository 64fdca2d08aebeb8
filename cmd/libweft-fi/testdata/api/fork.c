#include <sys/wait.h>

#include "../harness.h"

#define FAILS(call) do { \
	ssize_t result = (call); \
	CHECK(result < 0 && result != -FI_EAGAIN && result != -FI_EAVAIL); \
} while (0)

static void in_child(struct fid_eq *eq, struct fid_cntr *counter)
{
	struct fi_cq_err_entry entry = {0};
	struct fi_info *found;
	struct fid_fabric *second;
	struct fid_domain *other;
	struct fid_ep *ep;
	struct fid_mr *mr;
	uint32_t event;
	FAILS(fi_getinfo(version, NULL, NULL, 0, hints, &found));
	FAILS(fi_fabric(info->fabric_attr, &second, NULL));
	FAILS(fi_domain(fabric, info, &other, NULL));
	FAILS(fi_endpoint(domain, info, &ep, NULL));
	FAILS(fi_mr_reg(domain, &event, sizeof event, FI_REMOTE_READ, 0, 1, 0, &mr, NULL));
	FAILS(fi_av_remove(av, &b.addr, 1, 0));
	FAILS(fi_send(a.ep, "x", 1, NULL, b.addr, NULL));
	FAILS(fi_tinject(a.ep, "x", 1, b.addr, 1));
	FAILS(fi_trecv(b.ep, NULL, 0, NULL, ANY, 1, 0, NULL));
	FAILS(fi_write(a.ep, "x", 1, NULL, b.addr, 0, 1, NULL));
	FAILS(fi_inject_atomic(a.ep, "x", 1, b.addr, 0, 1, FI_UINT8, FI_SUM));
	/* Long enough that the parent would yield to Go's scheduler. */
	for (long end = now_ms() + 50; now_ms() < end;)
		FAILS(fi_cq_read(b.rx, &entry, 1));
	FAILS(fi_cq_readerr(b.rx, &entry, 0));
	FAILS(fi_cq_sread(b.rx, &entry, 1, NULL, -1));
	FAILS(fi_eq_sread(eq, &event, &entry, sizeof entry, -1, 0));
	FAILS(fi_cntr_wait(counter, 1, -1));
	FAILS(fi_trywait(fabric, &(struct fid *){&b.rx->fid}, 1));
	FAILS(fi_close(&a.ep->fid));
	/* These have no way to fail, but must return. */
	fi_cntr_read(counter);
	fi_cq_strerror(b.rx, FI_EIO, NULL, NULL, 0);
}

/* The child's calls, and its exit handlers, leave the parent's connections alone. */
static void after_start(void)
{
	hints->caps |= FI_RMA | FI_ATOMIC;
	open_pair();
	struct fid_eq *eq = open_eq();
	struct fid_cntr *counter = open_counter();
	exchange(a, b);
	pid_t child = fork();
	CHECK(child >= 0);
	if (!child) {
		alarm(30);
		in_child(eq, counter);
		exit(0);
	}
	int status;
	EQUAL(waitpid(child, &status, 0), child);
	EQUAL(status, 0);
	exchange(a, b);
	exchange(b, a);
}

/* Children that load the provider after the fork are no twins, although the Go runtime seeds them alike. */
static void before_start(void)
{
	int pipes[2][2], status;
	OK(pipe(pipes[0]));
	OK(pipe(pipes[1]));
	for (int i = 0; i < 2; i++) {
		if (fork())
			continue;
		alarm(30);
		open_domain();
		a = open_node();
		struct name name = name_of(&a.ep->fid);
		EQUAL(write(pipes[i][1], &name, sizeof name), sizeof name);
		EQUAL(read(pipes[!i][0], &name, sizeof name), sizeof name);
		int got = -1;
		OK(fi_trecv(a.ep, &got, sizeof got, NULL, ANY, 1, 0, &got));
		OK(fi_tsend(a.ep, &i, sizeof i, NULL, insert(name.bytes), 1, &i));
		DONE(a.tx, &i);
		DONE(a.rx, &got);
		EQUAL(got, !i);
		end_case();
		exit(0);
	}
	for (int i = 0; i < 2; i++) {
		CHECK(wait(&status) > 0);
		EQUAL(status, 0);
	}
}

int main(void)
{
	RUN(before_start);
	RUN(after_start);
}
