#include <stdatomic.h>

#include "../harness.h"

enum { THREADS = 12, ROUNDS = 60 };

static void in_threads(void *(*work)(void *))
{
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++)
		OK(pthread_create(&threads[i], NULL, work, CTX(i)));
	for (int i = 0; i < THREADS; i++)
		OK(pthread_join(threads[i], NULL));
}

static struct slot {
	uint64_t in, out;
	atomic_int sent, ended;
} slots[THREADS * ROUNDS];

/* Each thread reaps as many entries as it causes, but whosever they are. Some are errors. */
static void *share(void *index)
{
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t tag = (uintptr_t)index * ROUNDS + round;
		struct slot *s = &slots[tag];
		s->out = ~tag;
		OK(fi_trecv(b.ep, &s->in, tag % 7 ? 8 : 4, NULL, ANY, tag, 0, s));
		OK(fi_tsend(a.ep, &s->out, 8, NULL, b.addr, tag, s));
		((struct slot *)next(a.tx).entry.op_context)->sent++;

		char details[256];
		struct fi_cq_err_entry e = {.err_data = details, .err_data_size = sizeof details};
		for (ssize_t n; (n = fi_cq_sread(b.rx, &e, 1, NULL, -1)) != 1;) {
			CHECK(n == -FI_EAVAIL || n == -FI_EAGAIN);
			if (n == -FI_EAVAIL && fi_cq_readerr(b.rx, &e, 0) == 1)
				break;
		}
		s = e.op_context;
		EQUAL(s - slots, e.tag);
		EQUAL(e.err, e.tag % 7 ? 0 : FI_ETRUNC);
		CHECK(!memcmp(&s->in, &s->out, e.len));
		s->ended++;
	}
	return NULL;
}

static void one_pair(void)
{
	hints->domain_attr->threading = FI_THREAD_SAFE;
	open_pair();
	in_threads(share);
	for (size_t i = 0; i < COUNT(slots); i++)
		CHECK(slots[i].sent == 1 && slots[i].ended == 1);
}

static void *come_and_go(void *index)
{
	struct fi_info *mine;
	struct fid_mr *mr;
	struct node n;
	OK(fi_getinfo(version, "127.0.0.1", NULL, FI_SOURCE, hints, &mine));
	OK(fi_cq_open(domain, &(struct fi_cq_attr){.wait_obj = FI_WAIT_UNSPEC}, &n.tx, NULL));
	OK(fi_endpoint(domain, mine, &n.ep, NULL));
	OK(fi_ep_bind(n.ep, &n.tx->fid, FI_TRANSMIT | FI_RECV));
	OK(fi_ep_bind(n.ep, &av->fid, 0));
	enable(&n);
	void *got = NULL;
	OK(fi_mr_reg(domain, &index, sizeof index, FI_REMOTE_READ, 0, (uintptr_t)index, 0, &mr, NULL));
	OK(fi_read(n.ep, &got, sizeof got, NULL, n.addr, 0, (uintptr_t)index, index));
	DONE(n.tx, index);
	EQUAL(got, index);
	OK(fi_av_remove(av, &n.addr, 1, 0));
	OK(fi_close(&mr->fid));
	OK(fi_close(&n.ep->fid));
	OK(fi_close(&n.tx->fid));
	fi_freeinfo(mine);
	return NULL;
}

/* Threads that have called the provider end, and new ones come. */
static void one_domain(void)
{
	hints->caps |= FI_RMA;
	hints->domain_attr->threading = FI_THREAD_SAFE;
	open_domain();
	for (int wave = 0; wave < 2; wave++)
		in_threads(come_and_go);
}

int main(void)
{
	RUN(one_pair);
	RUN(one_domain);
}
