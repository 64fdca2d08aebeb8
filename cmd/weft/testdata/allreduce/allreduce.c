// The work of "weft bench allreduce -S SIZE -I COUNT --json", done by MPI.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, ranks;
static long n;
static double *dst, *src;

static long factor(long i) { return i % 1021 + 1; }
static double term(long i) { return (rank + 1) * factor(i); }
static double total(long i) { return ranks * (ranks + 1L) / 2 * factor(i); }

// pass returns the slowest rank's time for count sums, in seconds.
static double pass(long count) {
	long wrong = 0;
	memset(dst, 0, n * sizeof *dst);
	MPI_Barrier(MPI_COMM_WORLD);
	double began = MPI_Wtime();
	for (long i = 0; i < count; i++) {
		src[0] = term(i);
		MPI_Allreduce(src, dst, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
		wrong += dst[0] != total(i);
	}
	double elapsed = MPI_Wtime() - began;
	for (long i = 1; i < n; i++)
		wrong += dst[i] != total(i);
	if (wrong) {
		fprintf(stderr, "%ld sums are wrong\n", wrong);
		MPI_Abort(MPI_COMM_WORLD, 1);
	}
	MPI_Allreduce(MPI_IN_PLACE, &elapsed, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	return elapsed;
}

int main(int argc, char **argv) {
	long size = argc == 3 ? atol(argv[1]) : 0, count = argc == 3 ? atol(argv[2]) : 0;
	if (size < 8 || size % 8 != 0 || count < 1) {
		fprintf(stderr, "usage: allreduce SIZE COUNT, where SIZE is a multiple of 8\n");
		return 2;
	}
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	n = size / 8, dst = malloc(size), src = malloc(size);
	if (!dst || !src)
		MPI_Abort(MPI_COMM_WORLD, 1);
	for (long i = 0; i < n; i++)
		src[i] = term(i);
	for (long warm = 1; pass(warm) < 0.03 || warm < 4; warm *= 2)
		continue;
	double usec = pass(count) * 1e6 / count;
	if (rank == 0)
		printf("{\"ranks\":%d,\"size\":%ld,\"count\":%ld,\"usec\":%.4f}\n", ranks, size, count, usec);
	return MPI_Finalize();
}
