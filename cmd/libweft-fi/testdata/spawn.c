/* An MPI program that starts two more of itself, and has every old rank talk to every new one. */
#include <mpi.h>

#include "check.h"

int main(int argc, char **argv)
{
	MPI_Comm others;
	MPI_Init(&argc, &argv);
	MPI_Comm_get_parent(&others);
	if (others == MPI_COMM_NULL)
		MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others, MPI_ERRCODES_IGNORE);
	int rank, size, got;
	MPI_Comm_rank(others, &rank);
	MPI_Comm_remote_size(others, &size);
	for (int i = 0; i < size; i++) {
		MPI_Sendrecv(&rank, 1, MPI_INT, i, 0, &got, 1, MPI_INT, i, 0, others, MPI_STATUS_IGNORE);
		EQUAL(got, i);
	}
	MPI_Comm_disconnect(&others);
	MPI_Finalize();
}
