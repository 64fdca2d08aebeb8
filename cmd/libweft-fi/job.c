//go:build libfabric

// Finds an MPI library in the process.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>

#include "provider.h"

struct search {
	size_t skip;
	char *path;
};

static int copy_path(struct dl_phdr_info *object, size_t size, void *data)
{
	struct search *s = data;
	if (s->skip--)
		return 0;
	s->path = strdup(object->dlpi_name);
	return 1;
}

// Each object is asked by itself, since an interpreter may keep a library's symbols local.
// That is done between iterations, as dlopen within one can deadlock with another thread's.
bool weft_has_mpi(void)
{
	bool found = false;
	for (size_t i = 0; !found; i++) {
		struct search s = {.skip = i};
		if (!dl_iterate_phdr(copy_path, &s))
			break;
		void *object = dlopen(s.path && *s.path ? s.path : NULL, RTLD_LAZY | RTLD_NOLOAD);
		if (object) {
			found = dlsym(object, "PMPI_Init");
			dlclose(object);
		}
		free(s.path);
	}
	dlerror(); // the failures were ours
	return found;
}
