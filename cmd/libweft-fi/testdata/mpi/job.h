/* What the parts of the MPI program share. A failed MPI call aborts the job. */
#pragma once
#include <mpi.h>

#include "../check.h"

#define WORLD MPI_COMM_WORLD

/* The ranks form a ring. */
extern int rank, size, left, right;

/* The bytes that this rank knows to have crossed to or from another. Collectives
 * are left out, and kept too short to make up for a large transfer that is not
 * carried by the provider. */
extern long sent, received;

/* check_status checks a message from the left. */
static inline void check_status(MPI_Status *status, int tag, int len)
{
	int count;
	MPI_Get_count(status, MPI_BYTE, &count);
	EQUAL(count, len);
	EQUAL(status->MPI_SOURCE, left);
	EQUAL(status->MPI_TAG, tag);
}

void point_to_point(void), probes(void), collectives(void), one_sided(void);
