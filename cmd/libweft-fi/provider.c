//go:build libfabric

// The provider as libfabric sees it, and what it owes the process as a guest.

#include <pthread.h>
#include <signal.h>

#include "entry.h"

bool weft_forked;

static int getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		   const struct fi_info *hints, struct fi_info **info)
{
	*info = NULL;
	return GO(weftGetInfo(version, (char *)node, (char *)service, flags, (struct fi_info *)hints, info));
}

static int fabric(struct fi_fabric_attr *attr, struct fid_fabric **out, void *context)
{
	weft_mend_signals();
	return OPEN(out, FI_CLASS_FABRIC, context, weftOpenFabric(self, attr->api_version));
}

// The Go runtime cannot be stopped, so its library is never unloaded.
static void cleanup(void) {}

static struct fi_provider provider = {
	.version = FI_VERSION(0, 1),
	.fi_version = FI_VERSION(2, 6),
	.name = "weft",
	.getinfo = getinfo,
	.fabric = fabric,
	.cleanup = cleanup,
};

static void in_child(void) { weft_forked = true; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, in_child); }

FI_EXT_INI
{
	if (!weft_forked)
		weftDefineSettings();
	return &provider;
}

// weft_mend_signals makes the handlers that are installed run on a thread's signal
// stack, if it has one. They would overflow that of a goroutine.
void weft_mend_signals(void)
{
	for (int sig = 1; sig < NSIG && !weft_forked; sig++) {
		struct sigaction action;
		if (sigaction(sig, NULL, &action) || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ||
		    action.sa_flags & SA_ONSTACK)
			continue;
		action.sa_flags |= SA_ONSTACK;
		sigaction(sig, &action, NULL);
	}
}

void weft_define(const char *name, const char *help) { fi_param_define(&provider, name, FI_PARAM_STRING, "%s", help); }

bool weft_log_enabled(enum fi_log_level level) { return fi_log_enabled(&provider, level, FI_LOG_CORE); }

void weft_log(enum fi_log_level level, const char *text) { fi_log(&provider, level, FI_LOG_CORE, "weft", 0, "%s\n", text); }

// Later headers hide this field in a union, where cgo cannot name it.
enum fi_progress *weft_data_progress(struct fi_domain_attr *attr) { return &attr->data_progress; }
