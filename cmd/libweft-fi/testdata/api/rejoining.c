/* Members that restart, give up or fail, and then join again. Each is a process that
 * follows commands, forked from one that never loads the provider. */
#include "../groups.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { RANKS = 4, NOBODY = -1 };
enum command { INSERT, JOIN, JOIN_LOCALLY, READ_EVENT, SUM, READ_SUM, LEAVE, QUIT };

static struct process {
	pid_t pid;
	int socket;
} processes[RANKS];
static struct name *names; /* shared by all */

static void open_member(int rank)
{
	char service[] = {'7', '0', '0', '0' + rank, 0};
	hints->caps |= FI_COLLECTIVE;
	OK(fi_getinfo(version, "127.0.0.1", service, FI_SOURCE, hints, &info));
	OPEN(fabric, fi_fabric(info->fabric_attr, &fabric, NULL));
	OPEN(domain, fi_domain(fabric, info, &domain, NULL));
	OPEN(av, fi_av_open(domain, &av_attr, &av, NULL));
	m[0] = (struct member){.node = bound_node(info), .eq = open_eq()};
	OK(fi_ep_bind(EP(0), &m[0].eq->fid, 0));
	OK(fi_enable(EP(0)));
	names[rank] = name_of(&EP(0)->fid);
}

/* obey returns the error of an event or a completion. */
static int obey(int rank, enum command command)
{
	static int sum;
	uint32_t event;
	struct fi_eq_err_entry entry = {0};
	switch (command) {
	case INSERT:
		for (int r = 0; r < RANKS; r++)
			insert(names[r].bytes);
		everyone = open_set(0, RANKS - 1, 1);
		break;
	case JOIN:
	case JOIN_LOCALLY:
		begin_join(0, command == JOIN ? addr_of(everyone) : FI_ADDR_NOTAVAIL, everyone);
		break;
	case READ_EVENT:
		if (fi_eq_sread(m[0].eq, &event, &entry, sizeof entry, -1, FI_PEEK) == -FI_EAVAIL)
			EQUAL(fi_eq_readerr(m[0].eq, &entry, 0), sizeof entry);
		else
			end_join(0);
		break;
	case SUM:
		sum = 1 << rank;
		OK(fi_allreduce(EP(0), &sum, 1, NULL, &sum, NULL, m[0].group, FI_INT32, FI_SUM, 0, NULL));
		break;
	case READ_SUM:
		entry.err = next(m[0].node.tx).entry.err;
		CHECK(entry.err || sum == (1 << RANKS) - 1);
		break;
	case LEAVE:
		CLOSE(m[0].mc);
		break;
	case QUIT:
		end_case();
		break;
	}
	return entry.err;
}

static int answer(int rank)
{
	int err;
	EQUAL(read(processes[rank].socket, &err, sizeof err), sizeof err);
	return err;
}

static int ask(int rank, enum command command)
{
	EQUAL(write(processes[rank].socket, &command, sizeof command), sizeof command);
	return answer(rank);
}

static void start(int rank)
{
	int ends[2], err = 0;
	OK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	processes[rank] = (struct process){fork(), ends[0]};
	CHECK(processes[rank].pid >= 0);
	if (processes[rank].pid) {
		OK(close(ends[1]));
		OK(answer(rank));
		return;
	}
	OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
	open_member(rank);
	for (enum command command;; err = obey(rank, command)) {
		EQUAL(write(ends[1], &err, sizeof err), sizeof err);
		EQUAL(read(ends[1], &command, sizeof command), sizeof command);
	}
}

static void stop(int rank)
{
	OK(kill(processes[rank].pid, SIGKILL));
	EQUAL(waitpid(processes[rank].pid, NULL, 0), processes[rank].pid);
	OK(close(processes[rank].socket));
}

static void start_again(int rank)
{
	start(rank);
	OK(ask(rank, INSERT));
}

#define ALL_BUT(absent, r) for (int r = 0; r < RANKS; r++) if (r != (absent))

static void tell_all_but(int absent, enum command command)
{
	ALL_BUT(absent, r) OK(ask(r, command));
}

static void all_sum(void)
{
	tell_all_but(NOBODY, READ_EVENT);
	tell_all_but(NOBODY, SUM);
	tell_all_but(NOBODY, READ_SUM);
}

static void all_join_and_sum(enum command join)
{
	tell_all_but(NOBODY, join);
	all_sum();
}

static void restarts(enum command join, int rank)
{
	all_join_and_sum(join);
	stop(rank);
	start_again(rank);
	tell_all_but(rank, SUM); /* in a group of which it knows nothing */
	ALL_BUT(rank, r) CHECK(ask(r, READ_SUM));
	tell_all_but(rank, LEAVE);
	all_join_and_sum(join);
	tell_all_but(NOBODY, LEAVE);
}

static void gives_up_alone(int rank)
{
	OK(ask(rank, JOIN));
	OK(ask(rank, LEAVE));
	all_join_and_sum(JOIN);
	tell_all_but(NOBODY, LEAVE);
}

static void gives_up_while_others_wait(int rank)
{
	int late = (rank + 1) % RANKS;
	tell_all_but(late, JOIN);
	OK(ask(rank, LEAVE));
	OK(ask(rank, JOIN));
	OK(ask(late, JOIN));
	all_sum();
	tell_all_but(NOBODY, LEAVE);
}

static void gives_up_on_a_call(int rank)
{
	OK(ask(rank, JOIN_LOCALLY));
	OK(ask(rank, READ_EVENT));
	OK(ask(rank, SUM));
	OK(ask(rank, LEAVE));
	EQUAL(ask(rank, READ_SUM), FI_ECANCELED);
	all_join_and_sum(JOIN_LOCALLY);
	tell_all_but(NOBODY, LEAVE);
}

/* A local join has completed, so it counts although the others make theirs after its close. */
static void makes_no_call(int rank)
{
	OK(ask(rank, JOIN_LOCALLY));
	OK(ask(rank, READ_EVENT));
	OK(ask(rank, LEAVE));
	tell_all_but(rank, JOIN_LOCALLY);
	tell_all_but(rank, READ_EVENT);
	tell_all_but(rank, SUM);
	ALL_BUT(rank, r) EQUAL(ask(r, READ_SUM), FI_ECANCELED);
	tell_all_but(rank, LEAVE);
	all_join_and_sum(JOIN_LOCALLY);
	tell_all_but(NOBODY, LEAVE);
}

static void is_down(int rank)
{
	stop(rank);
	for (int attempt = 0; attempt < 2; attempt++) {
		tell_all_but(rank, JOIN);
		ALL_BUT(rank, r) CHECK(ask(r, READ_EVENT));
		tell_all_but(rank, LEAVE);
	}
	start_again(rank);
	all_join_and_sum(JOIN);
	tell_all_but(NOBODY, LEAVE);
}

#define STEP(name, ...) (fprintf(stderr, "  %s on rank %d\n", #name, rank), name(__VA_ARGS__))

static void each_rank_in_turn(void)
{
	names = mmap(NULL, RANKS * sizeof *names, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(names != MAP_FAILED);
	ALL_BUT(NOBODY, r) start(r);
	tell_all_but(NOBODY, INSERT);
	ALL_BUT(NOBODY, rank) {
		STEP(restarts, rank % 2 ? JOIN_LOCALLY : JOIN, rank);
		STEP(gives_up_alone, rank);
		STEP(gives_up_while_others_wait, rank);
		STEP(gives_up_on_a_call, rank);
		STEP(makes_no_call, rank);
		STEP(is_down, rank);
	}
	tell_all_but(NOBODY, QUIT);
	ALL_BUT(NOBODY, r) stop(r);
}

int main(void) { RUN(each_rank_in_turn); }
