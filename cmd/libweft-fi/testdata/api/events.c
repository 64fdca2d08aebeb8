#include "../connection.h"

static void own_events(void)
{
	open_domain();
	struct fid_eq *eq = open_eq();
	struct fi_eq_entry got;
	uint32_t event;
	EQUAL(fi_eq_read(eq, &event, &got, sizeof got, 0), -FI_EAGAIN);
	for (int i = 0; i < 3; i++)
		EQUAL(fi_eq_write(eq, FI_NOTIFY, &(struct fi_eq_entry){&eq->fid, CTX(i), 40 + i}, sizeof got, 0), sizeof got);
	for (int i = 0; i < 6; i++) {
		EQUAL(fi_eq_read(eq, &event, &got, sizeof got, i % 2 ? 0 : FI_PEEK), sizeof got);
		EQUAL(event, FI_NOTIFY);
		CHECK(got.fid == &eq->fid && got.context == CTX(i / 2) && got.data == 40u + i / 2);
	}
	EQUAL(fi_eq_read(eq, &event, &got, sizeof got, 0), -FI_EAGAIN);
}

static void peek_at_request(void)
{
	open_listener();
	dial("hello", 5);
	struct event e;
	EQUAL(fi_eq_sread(server_eq, &e.type, &e.cm, sizeof e.cm + sizeof e.room, -1, FI_PEEK), sizeof e.cm + 5);
	EQUAL(e.type, FI_CONNREQ);
	e = EVENT(server_eq, FI_CONNREQ, listener);
	CHECK(e.data_len == 5 && !memcmp(e.room, "hello", 5));
	OK(fi_reject(listener, e.cm.info->handle, NULL, 0));
	fi_freeinfo(e.cm.info);
}

/* Connection data takes only the room that it is given. */
static void short_buffer(void)
{
	open_listener();
	dial("hello", 5);
	struct event e = {0};
	EQUAL(fi_eq_sread(server_eq, &e.type, &e.cm, sizeof e.cm + 2, -1, 0), sizeof e.cm + 2);
	CHECK(!strcmp(e.room, "he"));
	fi_freeinfo(e.cm.info); /* and the listener closes with a request unanswered */
}

/* An event must not point at an endpoint that has been freed. */
static void closed_before_read(void)
{
	open_listener();
	a = dial(NULL, 0);
	b = answerer(EVENT(server_eq, FI_CONNREQ, listener).cm.info);
	OK(fi_accept(b.ep, NULL, 0));
	EVENT(client_eq, FI_CONNECTED, a.ep);
	CLOSE(b.ep);
	struct event e;
	EQUAL(fi_eq_read(server_eq, &e.type, &e.cm, sizeof e.cm, 0), -FI_EAGAIN);
}

int main(void)
{
	RUN(own_events);
	RUN(peek_at_request);
	RUN(short_buffer);
	RUN(closed_before_read);
}
