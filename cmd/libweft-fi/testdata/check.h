/* Assertions and test data, for every program here. */
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FAIL(format, ...) \
	(fprintf(stderr, "%s:%d: " format "\n", __FILE__, __LINE__, __VA_ARGS__), _exit(1))

#define CHECK(condition) ((condition) ? (void)0 : FAIL("not so: %s", #condition))

#define EQUAL(got, want) do { \
	long long got_ = (long long)(got), want_ = (long long)(want); \
	if (got_ != want_) \
		FAIL("%s is %lld (%#llx), want %s (%lld)", #got, got_, got_, #want, want_); \
} while (0)

#define OK(call) EQUAL(call, 0)

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* LARGE is past every eager limit, and ends within a page. */
enum { LARGE = (1 << 20) + 13 };

/* pattern returns len bytes, to be freed, that differ by seed and by position. */
static inline char *pattern(size_t len, uint32_t seed)
{
	char *bytes = malloc(len + 1);
	CHECK(bytes);
	for (size_t i = 0; i < len; i++) {
		seed = seed * 1664525 + 1013904223;
		bytes[i] = seed >> 24 ^ seed;
	}
	return bytes;
}

static inline int has_pattern(const void *bytes, size_t len, uint32_t seed)
{
	char *want = pattern(len, seed);
	int same = !memcmp(bytes, want, len);
	free(want);
	return same;
}
