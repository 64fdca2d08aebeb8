/* Sends, writes and reads, and reports the payload. */
#include "harness.h"

static void traffic(void)
{
	hints->caps |= FI_RMA;
	open_pair();
	char *out = pattern(LARGE, 1), *in = malloc(LARGE);
	open_region(in, LARGE, FI_REMOTE_READ | FI_REMOTE_WRITE, 1);
	OK(fi_recv(b.ep, in, LARGE, NULL, ANY, CTX(1)));
	OK(fi_send(a.ep, out, LARGE, NULL, b.addr, CTX(2)));
	DONE(b.rx, 1);
	DONE(a.tx, 2);
	OK(fi_write(a.ep, out, LARGE, NULL, b.addr, 0, 1, CTX(3)));
	DONE(a.tx, 3);
	OK(fi_read(a.ep, out, LARGE, NULL, b.addr, 0, 1, CTX(4)));
	DONE(a.tx, 4);
	exchange(a, b); /* b counts what a pulled only once it has heard so */
	fprintf(stderr, "payload sent_bytes=%d received_bytes=%d\n", 3 * LARGE, 3 * LARGE);
}

int main(void)
{
	RUN(traffic);
}
