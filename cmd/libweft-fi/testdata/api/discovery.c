#include "../harness.h"

static int getinfo(const char *node, const char *service, uint64_t flags)
{
	fi_freeinfo(info);
	info = NULL;
	return fi_getinfo(version, node, service, flags, hints, &info);
}

/* What MPI libraries and their like ask for, with no duties accepted. */
static void consumers(void)
{
	uint64_t order = FI_ORDER_SAS | FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW;
	hints->caps |= FI_RMA | FI_ATOMIC | FI_DIRECTED_RECV | FI_MULTI_RECV | FI_SOURCE;
	hints->tx_attr->msg_order = hints->rx_attr->msg_order = order;
	hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE | FI_COMPLETION;
	hints->domain_attr->threading = FI_THREAD_SAFE;
	hints->domain_attr->data_progress = FI_PROGRESS_AUTO;
	hints->domain_attr->cq_data_size = 4;
	OK(getinfo(NULL, NULL, 0));
	for (struct fi_info *i = info; i; i = i->next) {
		CHECK(!strcmp(i->fabric_attr->prov_name, "weft"));
		EQUAL(i->fabric_attr->api_version, version);
		EQUAL(i->ep_attr->type, FI_EP_RDM);
		EQUAL(i->caps & hints->caps, hints->caps);
		EQUAL(i->mode, 0);
		EQUAL(i->domain_attr->mr_mode, 0);
		EQUAL(i->tx_attr->msg_order & i->rx_attr->msg_order & order, order);
		EQUAL(i->tx_attr->op_flags, hints->tx_attr->op_flags);
		CHECK(i->ep_attr->mem_tag_format >> 63);
		CHECK(i->domain_attr->cq_data_size >= 4);
	}
}

static void no_local_registration(void)
{
	hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_ENDPOINT | FI_MR_RAW;
	hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_MSG_PREFIX;
	OK(getinfo(NULL, NULL, 0));
	EQUAL(info->domain_attr->mr_mode, 0);
	EQUAL(info->mode, 0);
	EQUAL(info->caps & (FI_RMA | FI_ATOMIC | FI_DIRECTED_RECV), 0); /* primary, and not asked for */
}

static void refusals(void)
{
	uint64_t core_provider_only = 1ULL << 59;
	EQUAL(getinfo(NULL, NULL, core_provider_only), -FI_ENODATA);
	hints->caps |= FI_HMEM;
	EQUAL(getinfo(NULL, NULL, 0), -FI_ENODATA);
	hints->caps &= ~FI_HMEM;
	hints->tx_attr->inject_size = 1 << 30;
	EQUAL(getinfo(NULL, NULL, 0), -FI_ENODATA);
	hints->tx_attr->inject_size = 0;
	hints->addr_format = FI_ADDR_PSMX2;
	EQUAL(getinfo(NULL, NULL, 0), -FI_ENODATA);
}

static void result_as_hints(void)
{
	OK(getinfo(NULL, NULL, 0));
	fi_freeinfo(hints);
	hints = fi_dupinfo(info);
	OK(getinfo(NULL, NULL, 0));
	EQUAL(info->caps, hints->caps);
	CHECK(!strcmp(info->domain_attr->name, hints->domain_attr->name));
}

/* A client finds a server by node and service alone. */
static void node_and_service(const char *server_node, const char *client_node)
{
	struct fi_info *server, *client;
	open_domain();
	OK(fi_getinfo(version, server_node, "7471", FI_SOURCE, hints, &server));
	OK(fi_getinfo(version, client_node, "7471", 0, hints, &client));
	CHECK(server->src_addr && server->src_addrlen && !server->dest_addr);
	CHECK(client->dest_addr && client->dest_addrlen);
	a = bound_node(client), b = bound_node(server);
	OK(fi_enable(a.ep));
	OK(fi_enable(b.ep));
	b.addr = insert(client->dest_addr);
	exchange(a, b);
	fi_freeinfo(server);
	fi_freeinfo(client);
}

int main(void)
{
	RUN(consumers);
	RUN(no_local_registration);
	RUN(refusals);
	RUN(result_as_hints);
	RUN(node_and_service, "127.0.0.1", "127.0.0.1");
	RUN(node_and_service, NULL, "127.0.0.1");
}
