// Allocations. Their addresses lie in a range without access, and their bytes in files mapped elsewhere.
#include "standin.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPAN (16ull << 30)

enum kind { PLAIN, POOLED, MANAGED, RESERVED, OPENED, PINNED };

struct block {
	struct block *next; // by address, among those on devices
	enum kind kind;
	CUdeviceptr base;
	size_t size, mapped;
	char *bytes;
	int file, device, openings;
	ino_t inode;
	unsigned long long id;
	CUcontext context;
	bool sync;
};

static struct block *blocks, *pinned;
static CUdeviceptr arena;
static unsigned long long last_id;
int allocations;

static size_t pages(size_t n) { return (n + PAGE - 1) & ~(size_t)(PAGE - 1); }

static struct block *find(struct block *b, CUdeviceptr p) {
	while (b && p - b->base >= b->size) b = b->next;
	return b;
}

bool on_device(CUdeviceptr p) { return arena && p - arena < SPAN; }

char *backing(CUdeviceptr p, size_t n) {
	struct block *b = find(blocks, p);
	return b && n <= b->mapped && p - b->base <= b->mapped - n ? b->bytes + (p - b->base) : NULL;
}

bool fits_host(uintptr_t p, size_t n) {
	struct block *b = find(pinned, p);
	return p && !on_device(p) && (!b || n <= b->size - (p - b->base));
}

// Gives a file, or a new one if it is -1, the lowest addresses that are free. So those
// of a freed allocation come back at once, and whole pages lie end to end.
static CUresult place(CUdeviceptr *out, size_t size, enum kind kind, int file) {
	REQUIRE(size, INVALID_VALUE);
	REQUIRE(size <= SPAN / DEVICES, OUT_OF_MEMORY);
	if (!arena) {
		void *range = mmap(NULL, SPAN, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
		REQUIRE(range != MAP_FAILED, OUT_OF_MEMORY);
		arena = (uintptr_t)range;
	}
	CUdeviceptr base = arena;
	struct block **link = &blocks;
	for (; *link && (*link)->base - base < size; link = &(*link)->next) base = (*link)->base + pages((*link)->size);
	REQUIRE(base + size <= arena + SPAN, OUT_OF_MEMORY);
	if (file < 0) file = memfd_create("stand-in device memory", MFD_CLOEXEC);
	struct stat status;
	char *bytes = MAP_FAILED;
	if (!fstat(file, &status) && (kind == OPENED || !ftruncate(file, pages(size))))
		bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (bytes == MAP_FAILED) {
		close(file);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	struct block *b = malloc(sizeof *b);
	*b = (struct block){
		.next = *link, .kind = kind, .base = base, .size = size, .mapped = kind == RESERVED ? 0 : size,
		.bytes = bytes, .file = file, .device = current() ? current()->device : 0, .openings = 1,
		.inode = status.st_ino, .id = ++last_id, .context = kind == POOLED || kind == RESERVED ? NULL : current(),
	};
	*link = b;
	*out = base;
	allocations++;
	return CUDA_SUCCESS;
}

static CUresult release(struct block **link, struct block *b) {
	while (*link != b) link = &(*link)->next;
	*link = b->next;
	munmap(b->bytes, b->size);
	if (b->file >= 0) close(b->file);
	free(b);
	allocations--;
	return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *p, size_t size) {
	IN_CONTEXT;
	return place(p, size, PLAIN, -1);
}

CUresult cuMemAllocAsync(CUdeviceptr *p, size_t size, CUstream stream) {
	IN_CONTEXT;
	return place(p, size, POOLED, -1);
}

CUresult cuMemAllocManaged(CUdeviceptr *p, size_t size, unsigned flags) {
	IN_CONTEXT;
	return place(p, size, MANAGED, -1);
}

CUresult cuMemFree(CUdeviceptr p) {
	IN_CONTEXT;
	struct block *b = find(blocks, p);
	REQUIRE(b && b->base == p && b->kind <= MANAGED, INVALID_VALUE);
	settle();
	return release(&blocks, b);
}

CUresult cuMemAddressReserve(CUdeviceptr *p, size_t size, size_t alignment, CUdeviceptr wish, unsigned long long flags) {
	ANYWHERE;
	return place(p, size, RESERVED, -1);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *prop, unsigned long long flags) {
	ANYWHERE;
	REQUIRE(prop->type == CU_MEM_ALLOCATION_TYPE_PINNED && prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE, INVALID_VALUE);
	*handle = prop->location.id + 1;
	return CUDA_SUCCESS;
}

// A reserved range is mapped from its start, without holes.
CUresult cuMemMap(CUdeviceptr p, size_t size, size_t offset, CUmemGenericAllocationHandle handle, unsigned long long flags) {
	ANYWHERE;
	struct block *b = find(blocks, p);
	REQUIRE(b && b->kind == RESERVED && p == b->base + b->mapped && size <= b->size - b->mapped, INVALID_VALUE);
	b->mapped += size;
	b->device = handle - 1;
	return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr p, size_t size, const CUmemAccessDesc *access, size_t count) {
	ANYWHERE;
	REQUIRE(backing(p, size), INVALID_VALUE);
	return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **p, size_t size, unsigned flags) {
	IN_CONTEXT;
	REQUIRE(size && flags == CU_MEMHOSTALLOC_PORTABLE, INVALID_VALUE);
	char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(bytes != MAP_FAILED, OUT_OF_MEMORY);
	struct block *b = malloc(sizeof *b);
	*b = (struct block){
		.next = pinned, .kind = PINNED, .base = (uintptr_t)bytes, .size = size, .mapped = size,
		.bytes = bytes, .file = -1, .device = current()->device, .id = ++last_id, .context = current(),
	};
	pinned = b;
	*p = bytes;
	allocations++;
	return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *p) {
	IN_CONTEXT;
	struct block *b = find(pinned, (uintptr_t)p);
	REQUIRE(b && b->bytes == p, INVALID_VALUE);
	settle();
	return release(&pinned, b);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data, CUdeviceptr p) {
	ANYWHERE;
	const struct block *b = find(on_device(p) ? blocks : pinned, p), none = {.device = CU_DEVICE_INVALID};
	CUmemorytype type = !b ? 0 : b->kind == PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
	if (!b) b = &none;
	for (unsigned i = 0; i < count; i++) {
#define ANSWER(name, T, value) case CU_POINTER_ATTRIBUTE_##name: *(T *)data[i] = value; break
		switch (attributes[i]) {
		ANSWER(CONTEXT, CUcontext, b->context);
		ANSWER(MEMORY_TYPE, unsigned, type);
		ANSWER(SYNC_MEMOPS, bool, b->sync);
		ANSWER(BUFFER_ID, unsigned long long, b->id);
		ANSWER(IS_MANAGED, unsigned, b->kind == MANAGED);
		ANSWER(DEVICE_ORDINAL, int, b->device);
		ANSWER(RANGE_START_ADDR, CUdeviceptr, b->base);
		ANSWER(RANGE_SIZE, size_t, b->size);
		ANSWER(MAPPED, bool, p - b->base < b->mapped);
		default: return CUDA_ERROR_INVALID_VALUE;
		}
	}
	return CUDA_SUCCESS;
}

// The calls on an allocation want its own context, if it has one.
#define OWN(b) REQUIRE(!b->context || b->context == current(), INVALID_CONTEXT)

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr p) {
	IN_CONTEXT;
	struct block *b = find(blocks, p);
	REQUIRE(b && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, INVALID_VALUE);
	OWN(b);
	REQUIRE(b->kind != RESERVED, NOT_SUPPORTED);
	b->sync = *(const unsigned *)value;
	return CUDA_SUCCESS;
}

static int reopen(pid_t process, int file, int flags) {
	char path[64];
	snprintf(path, sizeof path, "/proc/%d/fd/%d", process, file);
	return open(path, O_RDWR | flags);
}

// The dmabuf is the allocation's file, positioned at the start of the range.
CUresult cuMemGetHandleForAddressRange(void *handle, CUdeviceptr p, size_t size, CUmemRangeHandleType type, unsigned long long flags) {
	IN_CONTEXT;
	REQUIRE(!lacks("dmabuf"), NOT_SUPPORTED);
	struct block *b = find(blocks, p);
	REQUIRE(b && type == CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD && !flags, INVALID_VALUE);
	OWN(b);
	REQUIRE(size && (p | size) % sysconf(_SC_PAGESIZE) == 0 && p + size <= b->base + pages(b->mapped), INVALID_VALUE);
	REQUIRE(b->kind == PLAIN || b->kind == RESERVED, NOT_SUPPORTED);
	int file = reopen(getpid(), b->file, 0);
	REQUIRE(file >= 0, OUT_OF_MEMORY);
	lseek(file, p - b->base, SEEK_SET);
	*(int *)handle = file;
	return CUDA_SUCCESS;
}

// A handle is full to its last byte, to show that all of it is passed.
struct handle {
	pid_t process;
	int file;
	uint64_t inode, size;
	char seal[40];
};
static const char seal[] = "this is a handle of the stand-in for GPU";
_Static_assert(sizeof(struct handle) == sizeof(CUipcMemHandle), "a handle has CUDA's size");

CUresult cuIpcGetMemHandle(CUipcMemHandle *out, CUdeviceptr p) {
	IN_CONTEXT;
	struct block *b = find(blocks, p);
	REQUIRE(b && b->kind == PLAIN, INVALID_VALUE);
	OWN(b);
	struct handle h = {getpid(), b->file, b->inode, b->size, {0}};
	memcpy(h.seal, seal, sizeof h.seal);
	memcpy(out, &h, sizeof h);
	return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *p, CUipcMemHandle given, unsigned flags) {
	IN_CONTEXT;
	struct handle h;
	memcpy(&h, &given, sizeof h);
	REQUIRE(flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS && !memcmp(h.seal, seal, sizeof h.seal), INVALID_VALUE);
	REQUIRE(h.process != getpid(), INVALID_CONTEXT);
	for (struct block *b = blocks; b; b = b->next) {
		if (b->kind == OPENED && b->inode == h.inode && b->context == current()) {
			b->openings++;
			*p = b->base;
			return CUDA_SUCCESS;
		}
	}
	int file = reopen(h.process, h.file, O_CLOEXEC);
	REQUIRE(file >= 0, INVALID_HANDLE);
	struct stat status;
	if (fstat(file, &status) || status.st_ino != h.inode || (uint64_t)status.st_size != pages(h.size) || !h.size) {
		close(file);
		return CUDA_ERROR_INVALID_HANDLE;
	}
	return place(p, h.size, OPENED, file);
}

// It waits for no copy, so one that is under way fails.
CUresult cuIpcCloseMemHandle(CUdeviceptr p) {
	IN_CONTEXT;
	struct block *b = find(blocks, p);
	REQUIRE(b && b->kind == OPENED && b->base == p, INVALID_VALUE);
	OWN(b);
	return --b->openings ? CUDA_SUCCESS : release(&blocks, b);
}
