#include "../harness.h"

enum { KEY = 7, N = 4 };

static void open_atomics(void *memory, size_t len)
{
	hints->caps |= FI_ATOMIC;
	hints->tx_attr->msg_order = FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW;
	hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
	open_pair();
	open_region(memory, len, FI_REMOTE_READ | FI_REMOTE_WRITE, KEY);
}

/* UPDATES applies a call to {10, 20, 30, 40}, and checks what becomes of that. */
#define UPDATES(call, direction, ...) do { \
	memcpy(cells + 1, start, sizeof start); \
	memset(old, 0, sizeof old); \
	OK(call); \
	EQUAL(DONE(a.tx, 1).flags, FI_ATOMIC | direction); \
	CHECK(!memcmp(cells, (int32_t[N + 2]){0, __VA_ARGS__}, sizeof cells)); \
	CHECK(direction == FI_WRITE || !memcmp(old, start, sizeof old)); \
} while (0)

static void every_call(void)
{
	static int32_t cells[N + 2];
	int32_t start[] = {10, 20, 30, 40}, v[] = {1, 2, 3, 4}, compare[] = {10, 0, 0, 40}, old[N];
	open_atomics(cells, sizeof cells);
	/* Each list is cut at a different place, and in memory runs backwards. */
	int32_t turned[] = {2, 3, 4, 1}, compare_turned[] = {40, 10, 0, 0};
	struct fi_ioc vs[] = {{turned + 3, 1}, {turned, 3}}, compares[] = {{compare_turned + 1, 3}, {compare_turned, 1}};
	struct fi_ioc olds[] = {{old, 2}, {old + 2, 2}};
	struct fi_msg_atomic msg = {vs, NULL, 2, b.addr, (struct fi_rma_ioc[]){{4, 3, KEY}, {16, 1, KEY}}, 2, FI_INT32, FI_SUM, CTX(1), 0};
#define TARGET b.addr, 4, KEY, FI_INT32
	UPDATES(fi_atomic(a.ep, v, N, NULL, TARGET, FI_SUM, CTX(1)), FI_WRITE, 11, 22, 33, 44);
	UPDATES(fi_atomicv(a.ep, vs, NULL, 2, TARGET, FI_PROD, CTX(1)), FI_WRITE, 10, 40, 90, 160);
	UPDATES(fi_atomicmsg(a.ep, &msg, FI_DELIVERY_COMPLETE), FI_WRITE, 11, 22, 33, 44);
	UPDATES(fi_fetch_atomic(a.ep, v, N, NULL, old, NULL, TARGET, FI_MIN, CTX(1)), FI_READ, 1, 2, 3, 4);
	UPDATES(fi_fetch_atomic(a.ep, NULL, N, NULL, old, NULL, TARGET, FI_ATOMIC_READ, CTX(1)), FI_READ, 10, 20, 30, 40);
	UPDATES(fi_fetch_atomicv(a.ep, vs, NULL, 2, olds, NULL, 2, TARGET, FI_BXOR, CTX(1)), FI_READ, 11, 22, 29, 44);
	UPDATES(fi_fetch_atomicmsg(a.ep, &msg, olds, NULL, 2, 0), FI_READ, 11, 22, 33, 44);
	UPDATES(fi_compare_atomic(a.ep, v, N, NULL, compare, NULL, old, NULL, TARGET, FI_CSWAP, CTX(1)), FI_READ, 1, 20, 30, 4);
	UPDATES(fi_compare_atomicv(a.ep, vs, NULL, 2, compares, NULL, 2, olds, NULL, 2, TARGET, FI_CSWAP_NE, CTX(1)), FI_READ, 10, 2, 3, 40);
	msg.op = FI_CSWAP;
	UPDATES(fi_compare_atomicmsg(a.ep, &msg, compares, NULL, 2, olds, NULL, 2, 0), FI_READ, 1, 20, 30, 4);
}

/* The steps do not commute, and none waits for the one before. */
static void in_order(void)
{
	static double cell;
	double want = 0, got;
	open_atomics(&cell, sizeof cell);
	for (int i = 0; i < 40; i++) {
		double operand = i % 2 ? 2 : i;
		OK(fi_inject_atomic(a.ep, &operand, 1, b.addr, 0, KEY, FI_DOUBLE, i % 2 ? FI_PROD : FI_SUM));
		want = i % 2 ? want * operand : want + operand;
	}
	OK(fi_fetch_atomic(a.ep, NULL, 1, NULL, &got, NULL, b.addr, 0, KEY, FI_DOUBLE, FI_ATOMIC_READ, &got));
	DONE(a.tx, &got);
	CHECK(got == want);
}

/* The domain and the endpoint agree on what there is, and the longest vector works. */
static void limits(void)
{
	static uint64_t cells[1 << 13], ones[COUNT(cells)];
	open_atomics(cells, sizeof cells);
	size_t count;
	struct fi_atomic_attr attr;
	OK(fi_compare_atomicvalid(a.ep, FI_INT16, FI_MSWAP, &count));
	OK(fi_query_atomic(domain, FI_INT16, FI_MSWAP, &attr, FI_COMPARE_ATOMIC));
	CHECK(attr.count == count && attr.size == 2);
	OK(fi_fetch_atomicvalid(a.ep, FI_DOUBLE_COMPLEX, FI_ATOMIC_READ, &count));
	OK(fi_query_atomic(domain, FI_DOUBLE_COMPLEX, FI_ATOMIC_READ, &attr, FI_FETCH_ATOMIC));
	CHECK(attr.count == count && attr.size == 16);
	EQUAL(fi_atomicvalid(a.ep, FI_FLOAT, FI_BOR, &count), -FI_EOPNOTSUPP);
	EQUAL(fi_query_atomic(domain, FI_FLOAT, FI_BOR, &attr, 0), -FI_EOPNOTSUPP);
	CHECK(fi_atomicvalid(a.ep, FI_INT32, FI_ATOMIC_READ, &count) < 0);
	CHECK(fi_fetch_atomicvalid(a.ep, FI_INT32, FI_CSWAP, &count) < 0);
	CHECK(fi_compare_atomicvalid(a.ep, FI_INT32, FI_SUM, &count) < 0);
	CHECK(fi_atomic(a.ep, ones, 1, NULL, b.addr, 0, KEY, FI_FLOAT, FI_BOR, NULL) < 0);

	OK(fi_atomicvalid(a.ep, FI_UINT64, FI_SUM, &count));
	CHECK(count > 0 && count < COUNT(cells));
	for (size_t i = 0; i <= count; i++)
		ones[i] = 1;
	CHECK(fi_atomic(a.ep, ones, count + 1, NULL, b.addr, 0, KEY, FI_UINT64, FI_SUM, NULL) < 0);
	OK(fi_atomic(a.ep, ones, count, NULL, b.addr, 0, KEY, FI_UINT64, FI_SUM, ones));
	DONE(a.tx, ones);
	CHECK(!memcmp(cells, ones, count * sizeof *cells) && !cells[count]);
}

int main(void)
{
	RUN(every_call);
	RUN(in_order);
	RUN(limits);
}
