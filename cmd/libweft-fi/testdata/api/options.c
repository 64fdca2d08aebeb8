#include "../harness.h"

static size_t option(int name)
{
	size_t value, len = sizeof value;
	OK(fi_getopt(&a.ep->fid, FI_OPT_ENDPOINT, name, &value, &len));
	EQUAL(len, sizeof value);
	return value;
}

static void get_and_set(void)
{
	hints->caps |= FI_MULTI_RECV;
	open_domain();
	a = bound_node(info);
	size_t value = option(FI_OPT_MIN_MULTI_RECV) + 100, len = sizeof value;
	OK(fi_setopt(&a.ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &value, len));
	enable(&a);
	EQUAL(option(FI_OPT_MIN_MULTI_RECV), value);

	CHECK(fi_setopt(&a.ep->fid, FI_OPT_ENDPOINT, FI_OPT_CM_DATA_SIZE, &value, len) < 0);
	CHECK(fi_setopt(&a.ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &value, 1) < 0);
	EQUAL(fi_setopt(&a.ep->fid, FI_OPT_ENDPOINT, 9999, &value, len), -FI_ENOPROTOOPT);
	EQUAL(fi_getopt(&a.ep->fid, FI_OPT_ENDPOINT, 9999, &value, &len), -FI_ENOPROTOOPT);
	EQUAL(fi_getopt(&a.ep->fid, FI_OPT_ENDPOINT + 1, FI_OPT_MIN_MULTI_RECV, &value, &len), -FI_ENOPROTOOPT);
	len = 1;
	EQUAL(fi_getopt(&a.ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &value, &len), -FI_ETOOSMALL);
}

static void set_name(void)
{
	open_pair();
	struct name name = name_of(&b.ep->fid);
	fi_addr_t addr = b.addr;
	CLOSE(b.ep);
	b = bound_node(info);
	OK(fi_setname(&b.ep->fid, name.bytes, name.len));
	OK(fi_enable(b.ep));
	b.addr = addr;
	exchange(a, b);
}

static void full_queue(void)
{
	hints->rx_attr->size = 8;
	open_pair();
	for (size_t i = 0; i < info->rx_attr->size; i++) {
		EQUAL(b.ep->ops->rx_size_left(b.ep), info->rx_attr->size - i);
		OK(fi_recv(b.ep, NULL, 0, NULL, ANY, NULL));
	}
	EQUAL(fi_recv(b.ep, NULL, 0, NULL, ANY, NULL), -FI_EAGAIN);
	EQUAL(b.ep->ops->tx_size_left(b.ep), info->tx_attr->size);
	OK(fi_inject(a.ep, NULL, 0, b.addr));
	DONE(b.rx, NULL);
	OK(fi_recv(b.ep, NULL, 0, NULL, ANY, NULL));
}

static void out_of_order(void)
{
	open_pair();
	struct fid_ep *ep;
	OPEN(ep, fi_endpoint(domain, info, &ep, NULL));
	OK(fi_ep_bind(ep, &av->fid, 0));
	EQUAL(fi_send(ep, NULL, 0, NULL, b.addr, NULL), -FI_EOPBADSTATE);
	EQUAL(fi_enable(ep), -FI_ENOCQ);
	EQUAL(fi_ep_bind(ep, &fabric->fid, 0), -FI_EINVAL);
	EQUAL(fi_ep_bind(a.ep, &open_counter()->fid, FI_SEND), -FI_EOPBADSTATE);
}

int main(void)
{
	RUN(get_and_set);
	RUN(set_name);
	RUN(full_queue);
	RUN(out_of_order);
}
