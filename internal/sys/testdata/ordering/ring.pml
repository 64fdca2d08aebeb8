/*
 * Package ring: the reader gets each byte that a label stands for, and no other, over two laps.
 *
 * The first lap has one record of two lines, which is open at first. The second has a record on
 * each of those lines. Its second header thus lies where payload was, which may look just like it.
 *
 * func ring.(*Writer).Commit has STLR
 * func ring.(*Writer).Publish has STLR
 * func ring.(*Reader).Peek has LDAR
 * func ring.(*Reader).IsReady has LDAR
 * func ring.(*Reader).Await has LDAR
 * func ring.(*Reader).Release has STLR
 * func shm.(*conn).report has STLRW STLRW
 * func shm.(*writer).refresh has LDARW
 *
 * twin plain_commit fails on arm64
 * twin plain_publish fails on arm64
 * twin plain_peek fails on arm64
 * twin plain_report fails on arm64
 * twin no_wipe fails on arm64 amd64
 */
#include "machine.h"

/* Words: the first and second of each line, and channel.ringTaken. */
#define HEAD0 0
#define BODY0 1
#define HEAD1 2
#define BODY1 3
#define TAKEN 4

/* Headers, with their stamps. */
#define OPEN 1
#define ENDED 2
#define SECOND_LAP 3

#define peek(word, header) is(unless_twin(plain_peek, ATOMIC, PLAIN), word, header)     /* Reader.Peek, IsReady, Await */
#define publish(word, header) write(unless_twin(plain_publish, PUBLISH, PLAIN), word, header) /* Writer.Publish */

init {
	byte payload;
	begin();
	if
	:: payload = SECOND_LAP
	:: payload = 11
	fi;

	thread = 0; /* the writer */
	write(PLAIN, BODY0, 10);
	write(unless_twin(plain_commit, PUBLISH, PLAIN), HEAD0, OPEN); /* Writer.Commit */
	write(PLAIN, HEAD1, payload);
	publish(HEAD0, ENDED);
	is(ATOMIC, TAKEN, 1); /* shm's writer.refresh */
	write(PLAIN, BODY0, 20);
	publish(HEAD0, SECOND_LAP);
	write(PLAIN, BODY1, 21);
	publish(HEAD1, SECOND_LAP);

	thread = 1; /* the reader, in shm's conn.takeRecord */
	if
	:: peek(HEAD0, OPEN); read(PLAIN, BODY0, 0); peek(HEAD0, ENDED)
	:: peek(HEAD0, ENDED); read(PLAIN, BODY0, 0)
	fi;
	read(PLAIN, HEAD1, 1);
	if /* Reader.Release */
	:: twin(no_wipe)
	:: else ->
		if
		:: is(PLAIN, HEAD1, SECOND_LAP); write(ATOMIC, HEAD1, 0)
		:: isnt(PLAIN, HEAD1, SECOND_LAP)
		fi
	fi;
	write(unless_twin(plain_report, ATOMIC, PLAIN), TAKEN, 1); /* shm's conn.report */
	peek(HEAD0, SECOND_LAP);
	read(PLAIN, BODY0, 2);
	peek(HEAD1, SECOND_LAP);
	read(PLAIN, BODY1, 3);

	execute();
	assert(got[0] == 10 && got[1] == payload && got[2] == 20 && got[3] == 21);
	assert(memory[HEAD1] == SECOND_LAP) /* the wipe has not hit the new header */
}
