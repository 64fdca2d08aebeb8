/* An MPI program that waits for a line of input, while an outsider calls its ranks,
 * and then checks that nothing has arrived. */
#include <mpi.h>

#include "check.h"

int main(int argc, char **argv)
{
	int rank, arrived;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	fputs("rank is ready\n", stderr);
	if (rank == 0)
		EQUAL(getchar(), '\n');
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
	CHECK(!arrived);
	MPI_Finalize();
}
