#include <dirent.h>
#include <signal.h>
#include <stdatomic.h>

#include "../harness.h"

static atomic_int handled, calm;

static void handler(int signal)
{
	(void)signal;
	handled++;
}

/* Signals each thread, the Go runtime's included. */
static void *storm(void *unused)
{
	DIR *tasks = opendir("/proc/self/task");
	CHECK(tasks);
	for (; !calm; rewinddir(tasks), usleep(200))
		for (struct dirent *task; (task = readdir(tasks));)
			if (atoi(task->d_name))
				tgkill(getpid(), atoi(task->d_name), SIGUSR1);
	closedir(tasks);
	return unused;
}

static void late_handler(void)
{
	struct fi_info *loaded;
	OK(fi_getinfo(version, NULL, NULL, 0, hints, &loaded));
	fi_freeinfo(loaded);
	struct sigaction action = {.sa_handler = handler, .sa_flags = SA_NODEFER};
	sigaddset(&action.sa_mask, SIGUSR2);
	OK(sigaction(SIGUSR1, &action, NULL));
	signal(SIGUSR2, SIG_IGN);
	open_pair();

	OK(sigaction(SIGUSR1, NULL, &action));
	CHECK(action.sa_handler == handler && sigismember(&action.sa_mask, SIGUSR2));
	EQUAL(action.sa_flags & (SA_ONSTACK | SA_NODEFER | SA_RESTART), SA_ONSTACK | SA_NODEFER);
	CHECK(signal(SIGUSR2, SIG_DFL) == SIG_IGN);

	pthread_t thread;
	OK(pthread_create(&thread, NULL, storm, NULL));
	char *out = pattern(LARGE, 1), *in = malloc(LARGE);
	for (int round = 0; round < 5 || handled < 1000; round++) {
		OK(fi_recv(a.ep, in, LARGE, NULL, ANY, in));
		OK(fi_send(b.ep, out, LARGE, NULL, a.addr, out));
		exchange(a, b);
		DONE(a.rx, in);
		DONE(b.tx, out);
		CHECK(!memcmp(in, out, LARGE));
		memset(in, 0, LARGE);
	}
	calm = 1;
	OK(pthread_join(thread, NULL));
}

int main(void)
{
	RUN(late_handler);
}
