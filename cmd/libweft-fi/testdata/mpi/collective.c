#include "job.h"

enum { N = 5000 };

static void broadcast(void)
{
	char *bytes = pattern(N, rank);
	MPI_Bcast(bytes, N, MPI_BYTE, size - 1, WORLD);
	CHECK(has_pattern(bytes, N, size - 1));
	free(bytes);
}

static void reductions(void)
{
	int values[N], sums[N], most = -1, prefix, one = rank + 1;
	for (int i = 0; i < N; i++)
		values[i] = i * one;
	MPI_Request request;
	MPI_Iallreduce(values, sums, N, MPI_INT, MPI_SUM, WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	for (int i = 0; i < N; i++)
		EQUAL(sums[i], i * size * (size + 1) / 2);
	MPI_Reduce(&one, &most, 1, MPI_INT, MPI_MAX, 1, WORLD);
	CHECK(rank != 1 || most == size);
	MPI_Scan(&one, &prefix, 1, MPI_INT, MPI_SUM, WORLD);
	EQUAL(prefix, one * (one + 1) / 2);
}

static void exchanges(void)
{
	int out[size], in[size], mine;
	for (int i = 0; i < size; i++)
		out[i] = rank * 100 + i;
	MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, WORLD);
	for (int i = 0; i < size; i++)
		EQUAL(in[i], i * 100 + rank);
	MPI_Scatter(out, 1, MPI_INT, &mine, 1, MPI_INT, 1, WORLD);
	MPI_Allgather(&mine, 1, MPI_INT, in, 1, MPI_INT, WORLD);
	for (int i = 0; i < size; i++)
		EQUAL(in[i], 100 + i);
}

static void halves(void)
{
	MPI_Comm half;
	int sum, want = 0;
	MPI_Comm_split(WORLD, rank % 2, rank, &half);
	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, half);
	for (int i = rank % 2; i < size; i += 2)
		want += i;
	EQUAL(sum, want);
	MPI_Comm_free(&half);
}

void collectives(void)
{
	broadcast();
	reductions();
	exchanges();
	halves();
}
