#include <poll.h>

#include "../connection.h"

static int trywait(struct fid *fid)
{
	return fi_trywait(fabric, &fid, 1);
}

static int readable(struct fid *fid, int timeout)
{
	struct pollfd p = {.events = POLLIN};
	enum fi_wait_obj kind;
	OK(fi_control(fid, FI_GETWAITOBJ, &kind));
	EQUAL(kind, FI_WAIT_FD);
	OK(fi_control(fid, FI_GETWAIT, &p.fd));
	int n;
	while ((n = poll(&p, 1, timeout)) < 0)
		EQUAL(errno, EINTR);
	return n;
}

/* ARM checks that fid has nothing to report, and that a sleep would last. */
#define ARM(object) do { \
	OK(trywait(&(object)->fid)); \
	EQUAL(readable(&(object)->fid, 0), 0); \
} while (0)

/* WAKES sleeps outside the provider, which has to make progress alone. */
#define WAKES(object) EQUAL(readable(&(object)->fid, -1), 1)

static void completion_queue(void)
{
	cq_attr.wait_obj = FI_WAIT_FD;
	open_pair();
	for (int round = 0; round < 3; round++) {
		OK(fi_recv(b.ep, NULL, 0, NULL, ANY, CTX(round)));
		ARM(b.rx);
		OK(fi_inject(a.ep, "x", round == 1, b.addr));
		WAKES(b.rx);
		EQUAL(fi_trywait(fabric, (struct fid *[]){&a.rx->fid, &b.rx->fid}, 2), -FI_EAGAIN);
		if (round == 1) { /* an error counts until it is taken */
			EQUAL(fi_cq_read(b.rx, &(struct fi_cq_tagged_entry){0}, 1), -FI_EAVAIL);
			EQUAL(trywait(&b.rx->fid), -FI_EAGAIN);
		}
		ENDS(b.rx, round, round == 1 ? FI_ETRUNC : 0);
	}
	ARM(b.rx);
	OK(fi_cq_signal(b.rx));
	WAKES(b.rx);
}

static void event_queue(void)
{
	cq_attr.wait_obj = FI_WAIT_FD;
	open_listener();
	ARM(server_eq);
	dial(NULL, 0);
	WAKES(server_eq);
	EQUAL(trywait(&server_eq->fid), -FI_EAGAIN);
	struct fi_info *request = EVENT(server_eq, FI_CONNREQ, listener).cm.info;
	ARM(server_eq);
	ARM(client_eq);
	OK(fi_reject(listener, request->handle, NULL, 0));
	fi_freeinfo(request);
	WAKES(client_eq);
	EQUAL(trywait(&client_eq->fid), -FI_EAGAIN);

	struct fi_eq_entry own = {0};
	EQUAL(fi_eq_write(server_eq, FI_NOTIFY, &own, sizeof own, 0), sizeof own);
	WAKES(server_eq);
	EQUAL(trywait(&server_eq->fid), -FI_EAGAIN);
}

static void counter(void)
{
	cq_attr.wait_obj = FI_WAIT_FD;
	open_domain();
	struct fid_cntr *received = open_counter();
	a = open_node(), b = bound_node(info);
	OK(fi_ep_bind(b.ep, &received->fid, FI_RECV));
	enable(&b);
	for (int round = 0; round < 3; round++) {
		OK(fi_recv(b.ep, NULL, 0, NULL, ANY, NULL));
		trywait(&received->fid); /* may tell of the last change once more */
		ARM(received);
		OK(fi_inject(a.ep, "x", round == 2, b.addr));
		WAKES(received);
		EQUAL(fi_cntr_read(received), round ? 2 : 1);
		EQUAL(fi_cntr_readerr(received), round == 2);
	}
	/* A change since the last read must not be slept through. */
	trywait(&received->fid);
	ARM(received);
	OK(fi_cntr_add(received, 1));
	CHECK(trywait(&received->fid) == -FI_EAGAIN || readable(&received->fid, 0));
}

int main(void)
{
	RUN(completion_queue);
	RUN(event_queue);
	RUN(counter);
}
