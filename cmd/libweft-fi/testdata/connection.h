/* The steps of making a connection. */
#pragma once
#include "harness.h"

struct event {
	uint32_t type;
	size_t data_len;
	struct fi_eq_cm_entry cm;
	char room[1024];
};

/* EVENT waits for the queue's next event, checks what and whose it is, and yields it. */
#define EVENT(eq, want, object) ({ \
	struct event e_ = {0}; \
	ssize_t n_ = fi_eq_sread(eq, &e_.type, &e_.cm, sizeof e_.cm + sizeof e_.room, -1, 0); \
	if (n_ < (ssize_t)sizeof e_.cm) \
		FAIL("fi_eq_sread returns %zd", n_); \
	EQUAL(e_.type, want); \
	CHECK(e_.cm.fid == &(object)->fid); \
	e_.data_len = n_ - sizeof e_.cm; \
	e_; \
})

static struct fid_pep *listener;
static struct fid_eq *server_eq, *client_eq;

static inline void open_listener(void)
{
	hints->ep_attr->type = FI_EP_MSG;
	open_domain();
	server_eq = open_eq(), client_eq = open_eq();
	OPEN(listener, fi_passive_ep(fabric, info, &listener, NULL));
	OK(fi_pep_bind(listener, &server_eq->fid, 0));
	OK(fi_listen(listener));
}

static inline struct node dial(const void *data, size_t len)
{
	struct node n = bound_node(info);
	OK(fi_ep_bind(n.ep, &client_eq->fid, 0));
	OK(fi_connect(n.ep, name_of(&listener->fid).bytes, data, len));
	return n;
}

/* answerer returns an endpoint that is ready to accept the request, which it frees. */
static inline struct node answerer(struct fi_info *request)
{
	struct node n = bound_node(request);
	fi_freeinfo(request);
	OK(fi_ep_bind(n.ep, &server_eq->fid, 0));
	return n;
}

/* connect_pair connects a to the listener, where b accepts. */
static inline void connect_pair(void)
{
	a = dial(NULL, 0);
	b = answerer(EVENT(server_eq, FI_CONNREQ, listener).cm.info);
	OK(fi_accept(b.ep, NULL, 0));
	EVENT(server_eq, FI_CONNECTED, b.ep);
	EVENT(client_eq, FI_CONNECTED, a.ep);
}
