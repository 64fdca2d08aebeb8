/* The addresses of a job's endpoints hold tickets. This program passes for a rank
 * by a launcher's variable. */
#include "../harness.h"

static int has_tickets(const struct fi_info *offer) { return (offer->addr_format & 1U << 31) != 0; }

static void open_job(void)
{
	OK(fi_getinfo(version, NULL, NULL, 0, hints, &info));
	CHECK(has_tickets(info));
	OPEN(fabric, fi_fabric(info->fabric_attr, &fabric, NULL));
	OPEN(domain, fi_domain(fabric, info, &domain, NULL));
	OPEN(av, fi_av_open(domain, &av_attr, &av, NULL));
}

static struct node unlisted(struct fi_info *from)
{
	struct node n = bound_node(from);
	OK(fi_enable(n.ep));
	return n;
}

/* at_port returns an offer for a port of the program's choosing. */
static struct fi_info *at_port(const char *service)
{
	struct fi_info *at;
	OK(fi_getinfo(version, "127.0.0.1", service, FI_SOURCE, hints, &at));
	return at;
}

static void discovery(void)
{
	open_job();
	for (struct fi_info *offer = info; offer; offer = offer->next) {
		CHECK(has_tickets(offer));
		EQUAL(offer->src_addrlen, info->src_addrlen);
	}
	CHECK(info->src_addrlen <= FI_NAME_MAX);
	EQUAL(name_of(&open_node().ep->fid).len, info->src_addrlen);

	struct fi_info *again;
	OK(fi_getinfo(version, NULL, NULL, 0, info, &again));
	EQUAL(again->addr_format, info->addr_format);
	again->ep_attr->type = FI_EP_MSG;
	EQUAL(fi_getinfo(version, NULL, NULL, 0, again, &(struct fi_info *){0}), -FI_ENODATA);
	fi_freeinfo(again);
}

#define STAYS_PLAIN(node, service, flags, change) do { \
	struct fi_info *h = fi_dupinfo(hints), *offer; \
	change; \
	OK(fi_getinfo(version, node, service, flags, h, &offer)); \
	CHECK(!has_tickets(offer)); \
	fi_freeinfo(offer); \
	fi_freeinfo(h); \
} while (0)

static void plain_programs(void)
{
	int shm = !strcmp(getenv("FI_WEFT_TRANSPORT"), "shm");
	STAYS_PLAIN("127.0.0.1", NULL, FI_SOURCE, );
	STAYS_PLAIN(NULL, "7000", FI_SOURCE, );
	STAYS_PLAIN("127.0.0.1", "7000", 0, );
	STAYS_PLAIN(NULL, NULL, 0, h->addr_format = shm ? FI_ADDR_STR : FI_SOCKADDR);
	STAYS_PLAIN(NULL, NULL, 0, h->ep_attr->type = FI_EP_MSG);
	STAYS_PLAIN(NULL, NULL, 0, h->caps = FI_MSG);
	STAYS_PLAIN(NULL, NULL, 0, unsetenv("PMI_RANK"));
	setenv("PMI_RANK", "0", 1);
}

/* The text of an address leads to the endpoint, but does not let in. */
static void text_has_no_ticket(void)
{
	open_job();
	a = open_node(), b = unlisted(info);
	struct name name = name_of(&b.ep->fid);
	char text[128];
	CHECK(fi_av_straddr(av, name.bytes, text, &(size_t){sizeof text}) == text);
	EQUAL(fi_av_insertsvc(av, text, NULL, &b.addr, 0, NULL), 1);
	OK(fi_tsend(a.ep, "no", 3, NULL, b.addr, 1, CTX(1)));
	ENDS(a.tx, 1, FI_EACCES);
	EQUAL(insert(name.bytes), b.addr);
	exchange(a, b);
}

/* One bad address among several fails alone, and the rest can be looked up whole. */
static void arrays(void)
{
	open_job();
	a = unlisted(info), b = unlisted(info);
	struct name names[] = {name_of(&a.ep->fid), {.bytes = "\xff\xff://?"}, name_of(&b.ep->fid)};
	char packed[sizeof names];
	for (int i = 0; i < 3; i++)
		memcpy(packed + i * names[0].len, names[i].bytes, names[0].len);
	fi_addr_t addrs[3];
	EQUAL(fi_av_insert(av, packed, 3, addrs, 0, NULL), 2);
	EQUAL(addrs[1], FI_ADDR_NOTAVAIL);
	for (int i = 0; i < 3; i += 2) {
		struct name got = {.len = sizeof got.bytes};
		OK(fi_av_lookup(av, addrs[i], got.bytes, &got.len));
		CHECK(got.len == names[i].len && !memcmp(got.bytes, names[i].bytes, got.len));
	}
	a.addr = addrs[0], b.addr = addrs[2];
	exchange(a, b);
	exchange(a, a);
}

static void plain_peer(void)
{
	open_job();
	struct fi_info *at = at_port("7000");
	a = open_node(), b = unlisted(at);
	b.addr = insert(name_of(&b.ep->fid).bytes);
	exchange(a, b);
	exchange(b, a);
	fi_freeinfo(at);
}

static void chosen_port_is_open(void)
{
	open_job();
	hints->addr_format = info->addr_format;
	struct fi_info *at = at_port("7001");
	a = open_node(), b = unlisted(at);
	EQUAL(name_of(&b.ep->fid).len, info->src_addrlen);
	EQUAL(fi_av_insertsvc(av, "127.0.0.1", "7001", &b.addr, 0, NULL), 1);
	exchange(a, b);
	fi_freeinfo(at);
}

static void named_port_is_open(void)
{
	open_job();
	struct fi_info *at = at_port("7002");
	a = open_node(), b = bound_node(info);
	OK(fi_setname(&b.ep->fid, at->src_addr, at->src_addrlen));
	OK(fi_enable(b.ep));
	EQUAL(fi_av_insertsvc(av, "127.0.0.1", "7002", &b.addr, 0, NULL), 1);
	exchange(a, b);
	fi_freeinfo(at);
}

static void bad_plain_address_fails_alone(void)
{
	open_job();
	struct fi_info *at = at_port("7003");
	char packed[2 * FI_NAME_MAX] = {0};
	memcpy(packed + at->src_addrlen, at->src_addr, at->src_addrlen);
	fi_addr_t addrs[2];
	EQUAL(fi_av_insert(av, packed, 2, addrs, 0, NULL), 1);
	EQUAL(addrs[0], FI_ADDR_NOTAVAIL);
	fi_freeinfo(at);
}

static void destination_keeps_its_ticket(void)
{
	open_job();
	a = open_node(), b = unlisted(info);
	struct name name = name_of(&b.ep->fid);
	hints->dest_addr = memcpy(malloc(name.len), name.bytes, name.len), hints->dest_addrlen = name.len;
	struct fi_info *to;
	OK(fi_getinfo(version, NULL, NULL, 0, hints, &to));
	CHECK(has_tickets(to) && to->dest_addrlen == name.len);
	b.addr = insert(to->dest_addr);
	exchange(a, b);
	fi_freeinfo(to);
}

static void stranger_is_answered(void)
{
	hints->caps |= FI_SOURCE | FI_SOURCE_ERR;
	open_job();
	a = unlisted(info), b = open_node();
	char got[3];
	OK(fi_trecv(b.ep, got, 3, NULL, ANY, 1, 0, CTX(1)));
	OK(fi_tsend(a.ep, "hi", 3, NULL, b.addr, 1, CTX(2)));
	DONE(a.tx, 2);
	struct fi_cq_err_entry entry = ENDS(b.rx, 1, FI_EADDRNOTAVAIL);
	EQUAL(entry.err_data_size, info->src_addrlen);
	a.addr = insert(entry.err_data);
	exchange(b, a);
}

static void scalable_is_closed(void)
{
	open_job();
	struct fid_ep *sep;
	OPEN(sep, fi_scalable_ep(domain, info, &sep, NULL));
	char text[128];
	CHECK(fi_av_straddr(av, name_of(&sep->fid).bytes, text, &(size_t){sizeof text}));
	EQUAL(fi_av_insertsvc(av, text, NULL, &b.addr, 0, NULL), 1);
	a = open_node();
	OK(fi_tsend(a.ep, "no", 3, NULL, b.addr, 1, CTX(1)));
	ENDS(a.tx, 1, FI_EACCES);
}

/* This also covers IPv6. */
static void launch_host(const char *host, const char *want)
{
	setenv("PMI_HOSTNAME", host, 1);
	open_job();
	unsetenv("PMI_HOSTNAME");
	a = open_node(), b = open_node();
	char text[128];
	CHECK(strstr(fi_av_straddr(av, name_of(&a.ep->fid).bytes, text, &(size_t){sizeof text}), want));
	exchange(a, b);
}

int main(void)
{
	setenv("PMI_RANK", "0", 1);
	RUN(discovery);
	RUN(plain_programs);
	RUN(text_has_no_ticket);
	RUN(arrays);
	RUN(plain_peer);
	RUN(chosen_port_is_open);
	RUN(named_port_is_open);
	RUN(destination_keeps_its_ticket);
	RUN(scalable_is_closed);
	if (strcmp(getenv("FI_WEFT_TRANSPORT"), "shm")) {
		RUN(bad_plain_address_fails_alone);
		RUN(launch_host, "127.0.0.1", "127.0.0.1");
		RUN(launch_host, "::1", "[::1]");
	}
	RUN(stranger_is_answered);
}
