/*
 * Package shm: a reader that falls asleep as a frame is written either sees it, or is rung for.
 *
 * On arm64 the fence is not needed, since an acquire waits for a release.
 *
 * func shm.(*conn).arm has STLRW LDAR
 * func shm.(*conn).rouse has LDARW LDAXRW STLXRW
 * func shm.(*conn).Advance has LDAXRW STLXRW
 * func shm.(*Transport).checkSleepers has LDAXRW STLXRW
 *
 * twin no_fence fails on amd64
 * twin no_deferred_fence fails on amd64
 * twin published_flag fails on amd64
 * twin plain_look fails on arm64
 */
#include "machine.h"
#include "doorbell.h"

/* Words: the record's header, channel.readerAsleep and Transport.fence. */
#define HEAD 0
#define ASLEEP 1
#define FENCE 2

/* Headers. Ending an open record adds no frame. */
#define OPEN 1
#define ENDED 2

inline fence(omitted) {
	if
	:: omitted
	:: else -> swap(FENCE, 0, 1)
	fi
}

init {
	bool sleeps;
	begin();

	thread = 0; /* the writer */
	if
	:: /* conn.Advance, where no poll is sure to follow */
		write(PUBLISH, HEAD, ENDED);
		fence(twin(no_fence));
		rouse(ATOMIC, ASLEEP)
	:: /* where one is, and then Transport.checkSleepers */
		write(PUBLISH, HEAD, ENDED);
		rouse(ATOMIC, ASLEEP);
		fence(twin(no_deferred_fence));
		rouse(ATOMIC, ASLEEP)
	:: /* ring's Writer.Commit, and then Transport.checkSleepers, which ends the record after its fence */
		is(ATOMIC, ASLEEP, 0);
		write(PUBLISH, HEAD, OPEN);
		fence(twin(no_deferred_fence));
		write(PUBLISH, HEAD, ENDED);
		rouse(ATOMIC, ASLEEP)
	fi;

	thread = 1; /* the reader, in conn.arm */
	write(unless_twin(published_flag, ATOMIC, PUBLISH), ASLEEP, WAITING);
	if
	:: is(unless_twin(plain_look, ATOMIC, PLAIN), HEAD, 0); sleeps = true
	:: isnt(ATOMIC, HEAD, 0)
	fi;

	execute();
	if
	:: sleeps -> assert(memory[BELL] == 1)
	:: else -> assert(memory[HEAD] == ENDED)
	fi
}
