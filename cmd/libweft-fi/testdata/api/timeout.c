#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "../harness.h"

enum { TIMEOUT_MS = 200, DEFAULT_MS = 30000 };

/* A peer that is stopped confirms no delivery, and counts as dead after
 * FI_WEFT_PEER_TIMEOUT. It is forked before the provider loads, and so can use it. */
static void stopped_peer(pid_t peer, int names)
{
	struct name name;
	int status;
	EQUAL(read(names, &name, sizeof name), sizeof name);
	EQUAL(waitpid(peer, &status, WUNTRACED), peer);
	open_domain();
	a = open_node();
	long start = now_ms();
	OK(fi_tsendmsg(a.ep, TAGGED("x", 1, .addr = insert(name.bytes)), FI_DELIVERY_COMPLETE));
	ENDS(a.tx, NULL, FI_ETIMEDOUT);
	CHECK(now_ms() - start >= TIMEOUT_MS / 2 && now_ms() - start < DEFAULT_MS);
	OK(kill(peer, SIGKILL));
	EQUAL(waitpid(peer, &status, 0), peer);
}

static void stop(int names)
{
	open_domain();
	struct name name = name_of(&open_node().ep->fid);
	EQUAL(write(names, &name, sizeof name), sizeof name);
	raise(SIGSTOP);
}

int main(void)
{
	int names[2];
	OK(setenv("FI_WEFT_PEER_TIMEOUT", "200ms", 1));
	OK(pipe(names));
	pid_t peer = fork();
	CHECK(peer >= 0);
	if (peer) {
		close(names[1]);
		RUN(stopped_peer, peer, names[0]);
	} else {
		OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
		RUN(stop, names[1]);
	}
}
