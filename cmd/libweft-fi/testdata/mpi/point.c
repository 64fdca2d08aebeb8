#include "job.h"

/* Messages of all sizes under one tag match in order, posted for or not. */
static void in_order(int expected)
{
	enum { N = 6 };
	int lens[N] = {LARGE, 0, 1, 4097, 70000, 8};
	char *out[N], *in[N];
	MPI_Request requests[2 * N];
	MPI_Status statuses[2 * N];
	for (int step = 0; step < 2; step++) {
		for (int i = 0; i < N; i++) {
			if (step == expected)
				MPI_Isend(out[i] = pattern(lens[i], rank * N + i), lens[i], MPI_BYTE, right, 1, WORLD, &requests[N + i]);
			else
				MPI_Irecv(in[i] = malloc(LARGE), LARGE, MPI_BYTE, left, 1, WORLD, &requests[i]);
		}
		MPI_Barrier(WORLD);
	}
	MPI_Waitall(2 * N, requests, statuses);
	for (int i = 0; i < N; i++) {
		check_status(&statuses[i], 1, lens[i]);
		CHECK(has_pattern(in[i], lens[i], left * N + i));
		sent += lens[i], received += lens[i];
		free(in[i]), free(out[i]);
	}
}

static void wildcards(void)
{
	if (rank) {
		int value = rank * 7;
		MPI_Send(&value, 1, MPI_INT, 0, 100 + rank, WORLD);
	} else {
		int seen = 0, value;
		for (int i = 1; i < size; i++) {
			MPI_Status status;
			MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
			EQUAL(status.MPI_TAG, 100 + status.MPI_SOURCE);
			EQUAL(value, status.MPI_SOURCE * 7);
			seen |= 1 << status.MPI_SOURCE;
		}
		EQUAL(seen, (1 << size) - 2);
	}
	MPI_Barrier(WORLD);
}

/* A synchronous send ends only once it has been matched. */
static void synchronous(void)
{
	MPI_Request request;
	int done, got = -1;
	MPI_Issend(&rank, 1, MPI_INT, right, 2, WORLD, &request);
	MPI_Barrier(WORLD);
	MPI_Test(&request, &done, MPI_STATUS_IGNORE);
	CHECK(!done);
	MPI_Barrier(WORLD);
	MPI_Recv(&got, 1, MPI_INT, left, 2, WORLD, MPI_STATUS_IGNORE);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	EQUAL(got, left);

	MPI_Irecv(&got, 1, MPI_INT, right, 3, WORLD, &request);
	MPI_Ssend(&rank, 1, MPI_INT, left, 3, WORLD);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	EQUAL(got, right);
}

/* A canceled receive leaves the message to the next. */
static void cancel(void)
{
	MPI_Request request;
	MPI_Status status;
	int canceled, untouched = -1, got = -1;
	MPI_Irecv(&untouched, 1, MPI_INT, left, 4, WORLD, &request);
	MPI_Cancel(&request);
	MPI_Wait(&request, &status);
	MPI_Test_cancelled(&status, &canceled);
	CHECK(canceled);
	MPI_Barrier(WORLD);
	MPI_Sendrecv(&rank, 1, MPI_INT, right, 4, &got, 1, MPI_INT, left, 4, WORLD, MPI_STATUS_IGNORE);
	EQUAL(got, left);
	EQUAL(untouched, -1);
}

void point_to_point(void)
{
	in_order(1);
	in_order(0);
	wildcards();
	synchronous();
	cancel();
}
