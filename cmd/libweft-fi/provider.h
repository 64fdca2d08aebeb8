// What the C and Go halves of the provider have in common.
#ifndef WEFT_PROVIDER_H
#define WEFT_PROVIDER_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_collective.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <rdma/fi_trigger.h>
#include <rdma/providers/fi_log.h>
#include <rdma/providers/fi_prov.h>

// A handle is the address of the Go half of something, which is pinned. C does not look there.
typedef void *handle_t;

// An object is what a caller's fid points to.
struct object {
	union {
		struct fid fid;
		struct fid_fabric fabric;
		struct fid_domain domain;
		struct fid_av av;
		struct fid_av_set set;
		struct fid_cq cq;
		struct fid_eq eq;
		struct fid_cntr cntr;
		struct fid_mr mr;
		struct fid_ep ep;
		struct fid_pep pep;
		struct fid_stx stx;
		struct fid_mc mc;
	} as;
	handle_t handle;
	uint32_t api;                // a domain's
	uint64_t tx_flags, rx_flags; // an endpoint's defaults
	uint32_t stride;             // of a completion queue's entries, if it reads ahead
	bool hmem;                   // its domain was opened with FI_HMEM
	struct run *run;             // an endpoint's, if it has one
};

enum verb { VERB_SEND, VERB_RECV, VERB_WRITE, VERB_READ, VERB_ATOMIC, VERB_FETCH, VERB_COMPARE };

enum { MOST_PIECES = 1 << 10 }; // beyond any endpoint's limit

// A vector is an array of struct iovec or of struct fi_ioc, which have one layout.
struct vector {
	const struct iovec *iov;
	size_t count;
	void **desc; // the caller's descriptors, which may be anything without FI_HMEM
};

// A transfer is a call of any of the data families.
struct transfer {
	enum verb verb;
	uint64_t flags;
	struct vector local;
	fi_addr_t addr;
	uint64_t tag, ignore, data;
	uintptr_t context; // with FI_TRIGGER, a struct fi_triggered_context
	const struct access *access; // unless it is a message
	void *region;                // the descriptor, if local is device memory
};

struct access {
	const struct fi_rma_iov *remote; // or struct fi_rma_ioc
	size_t count;
	struct vector compare, result;
	uint32_t datatype, op;
};

// A collective is a call of that family.
struct collective {
	enum fi_collective_op kind;
	fi_addr_t group;
	uint64_t flags;
	const void *source;
	void *result;
	size_t count;
	uint32_t datatype, op;
	fi_addr_t root;
	uintptr_t context;
};

// A message is the usual transfer, in fewer words: a send or receive of one buffer in host memory.
struct message {
	struct iovec buffer;
	fi_addr_t addr;
	uint64_t tag, ignore, data;
	uintptr_t context;
};

enum { RUN_LENGTH = 32 };
enum run_state { RUN_CLOSED, RUN_OPEN, RUN_BUSY };

// A run holds messages that are flagged FI_MORE and are like the one before them, for Go to post at once.
struct run {
	handle_t handle;
	uint32_t state; // the rest belongs to whoever takes it from RUN_OPEN, and to Go while it is closed
	enum verb verb;
	uint64_t flags;
	size_t count;
	struct message held[RUN_LENGTH];
};

// The structures below are libfabric's, with integers for the caller's pointers
// and with fields that the oldest headers lack.

struct cq_entry {
	uintptr_t context;
	uint64_t flags;
	size_t len;
	uintptr_t buf;
	uint64_t data, tag;
};

struct failure {
	int err, prov_errno;
	uintptr_t data;
	size_t data_size; // from API 1.5
};

struct cq_err_entry {
	struct cq_entry entry;
	size_t olen;
	struct failure failure;
	fi_addr_t src_addr; // from API 1.20
};

struct eq_err_entry {
	uintptr_t fid, context;
	uint64_t data;
	struct failure failure;
};

// The end of struct fi_domain_attr.
struct domain_tail {
	uint32_t tclass;
	size_t max_ep_auth_key;                      // from libfabric 1.20
	uint32_t max_group_id;                       // from 2.0
	uint64_t max_cntr_value, max_err_cntr_value; // from 2.5
};

#pragma GCC visibility push(hidden)

struct object *weft_new(size_t fclass, uintptr_t context);
uintptr_t weft_context(const struct object *self);
struct fi_trigger_threshold *weft_threshold(uintptr_t context);
enum fi_progress *weft_data_progress(struct fi_domain_attr *attr);
void weft_define(const char *name, const char *help);
bool weft_has_mpi(void);
bool weft_log_enabled(enum fi_log_level level);
void weft_log(enum fi_log_level level, const char *text);

#pragma GCC visibility pop

#endif
