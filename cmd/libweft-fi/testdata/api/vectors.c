#include "../harness.h"

static struct name lookup(fi_addr_t addr)
{
	struct name name = {.len = sizeof name.bytes};
	OK(fi_av_lookup(av, addr, name.bytes, &name.len));
	return name;
}

static void insert_and_remove(enum fi_av_type type)
{
	hints->domain_attr->av_type = av_attr.type = type;
	open_pair();
	EQUAL(info->domain_attr->av_type, type);
	CHECK(type == FI_AV_TABLE ? a.addr == 0 && b.addr == 1 : a.addr != b.addr);
	exchange(a, b);
	struct name want = name_of(&a.ep->fid), got = lookup(a.addr);
	CHECK(got.len == want.len && !memcmp(got.bytes, want.bytes, want.len));

	OK(fi_av_remove(av, &a.addr, 1, 0));
	EQUAL(fi_av_lookup(av, a.addr, got.bytes, &got.len), -FI_EINVAL);
	EQUAL(fi_av_remove(av, &a.addr, 1, 0), -FI_EINVAL);
	CHECK(fi_inject(b.ep, NULL, 0, a.addr) < 0);
	a.addr = insert(want.bytes);
	CHECK(type == FI_AV_MAP || a.addr == 0); /* the lowest free index */
	exchange(b, a);
}

static void type_unspecified(void)
{
	av_attr.type = FI_AV_UNSPEC;
	open_pair();
	CHECK(av_attr.type == FI_AV_MAP || av_attr.type == FI_AV_TABLE);
	exchange(a, b);
}

/* One bad address among several fails alone. */
static void several(void)
{
	open_domain();
	a = bound_node(info), b = bound_node(info);
	OK(fi_enable(a.ep));
	OK(fi_enable(b.ep));
	struct name names[] = {name_of(&a.ep->fid), {.bytes = "\xff\xff://?"}, name_of(&b.ep->fid)};
	char packed[sizeof names], *strings[3];
	for (int i = 0; i < 3; i++)
		strings[i] = memcpy(packed + i * names[0].len, names[i].bytes, names[0].len);
	fi_addr_t addrs[3];
	int errors[3] = {-1, 0, -1};
	EQUAL(fi_av_insert(av, info->addr_format == FI_ADDR_STR ? (void *)strings : packed, 3, addrs, FI_SYNC_ERR, errors), 2);
	CHECK(!errors[0] && errors[1] && !errors[2]);
	EQUAL(addrs[1], FI_ADDR_NOTAVAIL);
	b.addr = addrs[2];
	exchange(a, b);
}

static struct node serving(const char *service)
{
	struct fi_info *at;
	OK(fi_getinfo(version, "127.0.0.1", service, FI_SOURCE, hints, &at));
	struct node n = bound_node(at);
	OK(fi_enable(n.ep));
	fi_freeinfo(at);
	return n;
}

static void by_service(void)
{
	open_domain();
	struct node servers[] = {serving("7000"), serving("7009"), serving("7010")};
	fi_addr_t addrs[2];
	EQUAL(fi_av_insertsvc(av, "127.0.0.1", "7000", NULL, 0, NULL), 1); /* a table's index is known */
	EQUAL(fi_av_insertsym(av, "127.0.0.1", 1, "7009", 2, addrs, 0, NULL), 2);
	CHECK(addrs[0] == 1 && addrs[1] == 2);
	a = open_node();
	for (int i = 0; i < 3; i++) {
		servers[i].addr = i;
		exchange(a, servers[i]);
	}
}

/* All of a node's services come before the next node's. Shared memory has one node. */
static void range_of_nodes(void)
{
	hints->addr_format = FI_SOCKADDR_IN;
	open_domain();
	fi_addr_t addrs[4];
	EQUAL(fi_av_insertsym(av, "127.0.0.255", 2, "7000", 2, addrs, 0, NULL), 4);
	for (int i = 0; i < 4; i++) {
		struct sockaddr_in got;
		memcpy(&got, lookup(addrs[i]).bytes, sizeof got);
		EQUAL(ntohl(got.sin_addr.s_addr), 0x7f0000ff + i / 2);
		EQUAL(ntohs(got.sin_port), 7000 + i % 2);
	}
}

/* Each call fills what room it has, and tells how much it needs. */
static void short_buffers(void)
{
	open_domain();
	a = serving("7123");
	struct name name = name_of(&a.ep->fid);
	char text[128], cut[8] = "#######";
	size_t len = sizeof text;
	CHECK(fi_av_straddr(av, name.bytes, text, &len) == text);
	CHECK(strstr(text, "://") && strstr(text, "7123"));
	EQUAL(len, strlen(text) + 1);
	len = 4;
	CHECK(fi_av_straddr(av, name.bytes, cut, &len) == cut);
	CHECK(len == strlen(text) + 1 && !memcmp(cut, text, 3) && !cut[3] && cut[4] == '#');

	len = 4;
	OK(fi_av_lookup(av, insert(name.bytes), cut, &len));
	CHECK(len == name.len && !memcmp(cut, name.bytes, 4) && cut[4] == '#');
	len = 4;
	EQUAL(fi_getname(&a.ep->fid, cut, &len), -FI_ETOOSMALL);
	CHECK(len == name.len && cut[4] == '#');
	len = 0;
	EQUAL(fi_getname(&a.ep->fid, NULL, &len), -FI_ETOOSMALL);
	EQUAL(len, name.len);

	EQUAL(fi_av_insertsvc(av, text, NULL, &a.addr, 0, NULL), 1);
	exchange(open_node(), a);
}

int main(void)
{
	RUN(insert_and_remove, FI_AV_TABLE);
	RUN(insert_and_remove, FI_AV_MAP);
	RUN(type_unspecified);
	RUN(several);
	RUN(by_service);
	if (strcmp(getenv("FI_WEFT_TRANSPORT"), "shm"))
		RUN(range_of_nodes);
	RUN(short_buffers);
}
