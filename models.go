package weft

import "github.com/weft-fabric/weft/internal/names"

// Threading says which calls the caller promises not to make at once. Weft is
// safe under every model. The zero value is unspecified.
type Threading uint32

// The threading models, with libfabric's values.
const (
	ThreadSafe       Threading = 1 // no promise
	ThreadFID        Threading = 2 // one call at a time on each object
	ThreadDomain     Threading = 3 // one at a time within a domain
	ThreadCompletion Threading = 4 // one at a time on objects that share a completion queue
	ThreadEndpoint   Threading = 5 // one at a time on each endpoint
)

var threadingNames = names.Table[Threading]{
	Kind:   "threading model",
	Prefix: "FI_THREAD_",
	Names: map[Threading]string{
		0:                "FI_THREAD_UNSPEC",
		ThreadSafe:       "FI_THREAD_SAFE",
		ThreadFID:        "FI_THREAD_FID",
		ThreadDomain:     "FI_THREAD_DOMAIN",
		ThreadCompletion: "FI_THREAD_COMPLETION",
		ThreadEndpoint:   "FI_THREAD_ENDPOINT",
	},
}

// String returns libfabric's name for t, such as "FI_THREAD_SAFE".
func (t Threading) String() string { return threadingNames.Format(t) }

// MarshalText returns the same text as String.
func (t Threading) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads that text, or a looser form such as "safe".
func (t *Threading) UnmarshalText(text []byte) error { return unmarshalName(&threadingNames, t, text) }

// Progress says whether operations advance without calls from the caller.
// Weft's do under every model. The zero value is unspecified.
type Progress uint32

// The progress models, with libfabric's values.
const (
	ProgressAuto           Progress = 1 // operations advance by themselves
	ProgressManual         Progress = 2 // the caller promises to poll
	ProgressControlUnified Progress = 3 // it also keeps control and data calls from overlapping
)

var progressNames = names.Table[Progress]{
	Kind:   "progress model",
	Prefix: "FI_PROGRESS_",
	Names: map[Progress]string{
		0:                      "FI_PROGRESS_UNSPEC",
		ProgressAuto:           "FI_PROGRESS_AUTO",
		ProgressManual:         "FI_PROGRESS_MANUAL",
		ProgressControlUnified: "FI_PROGRESS_CONTROL_UNIFIED",
	},
}

// String returns libfabric's name for p, such as "FI_PROGRESS_AUTO".
func (p Progress) String() string { return progressNames.Format(p) }

// MarshalText returns the same text as String.
func (p Progress) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads that text, or a looser form such as "auto".
func (p *Progress) UnmarshalText(text []byte) error { return unmarshalName(&progressNames, p, text) }

// ResourceMgmt says who keeps queues and peers from being overrun. Weft does
// under either model. The zero value is unspecified.
type ResourceMgmt uint32

// The resource management models, with libfabric's values.
const (
	RMDisabled ResourceMgmt = 1 // the caller
	RMEnabled  ResourceMgmt = 2 // the provider
)

var resourceMgmtNames = names.Table[ResourceMgmt]{
	Kind:   "resource management model",
	Prefix: "FI_RM_",
	Names: map[ResourceMgmt]string{
		0:          "FI_RM_UNSPEC",
		RMDisabled: "FI_RM_DISABLED",
		RMEnabled:  "FI_RM_ENABLED",
	},
}

// String returns libfabric's name for r, such as "FI_RM_DISABLED".
func (r ResourceMgmt) String() string { return resourceMgmtNames.Format(r) }

// MarshalText returns the same text as String.
func (r ResourceMgmt) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads that text, or a looser form such as "disabled".
func (r *ResourceMgmt) UnmarshalText(text []byte) error {
	return unmarshalName(&resourceMgmtNames, r, text)
}

// An AVType says how an address vector numbers its peers. The zero value is
// unspecified.
type AVType uint32

// The address vector types, with libfabric's values.
const (
	AVMap   AVType = 1 // a peer keeps its handle, which need not be a small number; the default
	AVTable AVType = 2 // by index; as in C, a stranger's handle gives way to that
)

var avTypeNames = names.Table[AVType]{
	Kind:   "address vector type",
	Prefix: "FI_AV_",
	Names: map[AVType]string{
		0:       "FI_AV_UNSPEC",
		AVMap:   "FI_AV_MAP",
		AVTable: "FI_AV_TABLE",
	},
}

// String returns libfabric's name for a, such as "FI_AV_MAP".
func (a AVType) String() string { return avTypeNames.Format(a) }

// MarshalText returns the same text as String.
func (a AVType) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads that text, or a looser form such as "map".
func (a *AVType) UnmarshalText(text []byte) error { return unmarshalName(&avTypeNames, a, text) }
