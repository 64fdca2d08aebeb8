#include "job.h"

static void probe(int len, int matched)
{
	char *out = pattern(len, rank), *in = malloc(len);
	MPI_Request request;
	MPI_Status status;
	MPI_Message message;
	int found;
	MPI_Isend(out, len, MPI_BYTE, right, 5, WORLD, &request);

	MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
	check_status(&status, 5, len);
	MPI_Iprobe(left, 6, WORLD, &found, MPI_STATUS_IGNORE);
	CHECK(!found);
	if (matched) {
		MPI_Mprobe(left, 5, WORLD, &message, &status);
		check_status(&status, 5, len);
	}
	/* Only a matched probe hides its message. */
	MPI_Iprobe(left, 5, WORLD, &found, MPI_STATUS_IGNORE);
	EQUAL(found, !matched);
	if (matched)
		MPI_Mrecv(in, len, MPI_BYTE, &message, &status);
	else
		MPI_Recv(in, len, MPI_BYTE, left, 5, WORLD, &status);
	check_status(&status, 5, len);
	CHECK(has_pattern(in, len, left));

	MPI_Wait(&request, MPI_STATUS_IGNORE);
	sent += len, received += len;
	free(in), free(out);
	MPI_Barrier(WORLD);
}

void probes(void)
{
	for (int matched = 0; matched < 2; matched++) {
		probe(24, matched);
		probe(LARGE, matched);
	}
}
