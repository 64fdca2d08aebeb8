// Plays ping-pong between two ranks of MPI, and prints the JSON of "weft bench lat".
//
//	mpi SIZE COUNT

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
	int rank, size = argc == 3 ? atoi(argv[1]) : 0, count = argc == 3 ? atoi(argv[2]) : 0;
	char *out = size > 0 ? malloc(size) : NULL, *in = out ? calloc(size, 1) : NULL;
	if (!in || count < 1) {
		fprintf(stderr, "usage: %s SIZE COUNT\n", argv[0]);
		return 2;
	}
	memset(out, 0x5a, size);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	double start = 0;
	for (int i = -count / 4; i < count; i++) {
		if (i == 0)
			start = MPI_Wtime();
		if (rank == 0)
			MPI_Send(out, size, MPI_BYTE, 1, 1, MPI_COMM_WORLD);
		MPI_Recv(in, size, MPI_BYTE, !rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		if (rank == 1)
			MPI_Send(out, size, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
	}
	if (rank == 0)
		printf("{\"size\":%d,\"usec\":%g}\n", size, (MPI_Wtime() - start) / count / 2 * 1e6);
	return MPI_Finalize() || memcmp(in, out, size);
}
