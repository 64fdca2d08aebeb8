package weft

import "github.com/weft-fabric/weft/internal/names"

// Mode is a set of duties that a provider may lay on its caller. Hints hold
// those that the caller accepts, and results those that it must fulfil.
type Mode uint64

// The mode bits, with libfabric's values.
const (
	ModeContext2  Mode = 1 << 52 // each operation lends the provider a struct fi_context2
	ModeLocalMR   Mode = 1 << 55 // the older form of MRLocal
	ModeRxCQData  Mode = 1 << 56 // remote completion data consumes a posted receive
	ModeAsyncIOV  Mode = 1 << 57 // a list of buffers stays untouched until completion
	ModeMsgPrefix Mode = 1 << 58 // each buffer starts with room for the provider's header
	ModeContext   Mode = 1 << 59 // each operation lends the provider a struct fi_context
)

var modeNames = names.Table[Mode]{
	Kind: "mode",
	Set:  true,
	Names: map[Mode]string{
		ModeContext2:  "FI_CONTEXT2",
		ModeLocalMR:   "FI_LOCAL_MR",
		ModeRxCQData:  "FI_RX_CQ_DATA",
		ModeAsyncIOV:  "FI_ASYNC_IOV",
		ModeMsgPrefix: "FI_MSG_PREFIX",
		ModeContext:   "FI_CONTEXT",
	},
}

// String returns libfabric's names for m, such as "FI_CONTEXT2|FI_LOCAL_MR".
func (m Mode) String() string { return modeNames.Format(m) }

// MarshalText returns the same text as String.
func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads that text, or a looser form such as "context2, local_mr".
func (m *Mode) UnmarshalText(text []byte) error { return unmarshalName(&modeNames, m, text) }

// MRMode is a set of duties concerning memory registration. Like [Mode], it is
// accepted in hints and required in results.
type MRMode uint32

// The registration mode bits, with libfabric's values.
const (
	MRBasic      MRMode = 1 << 0  // before libfabric 1.5: MRVirtAddr, MRAllocated and MRProvKey
	MRScalable   MRMode = 1 << 1  // before libfabric 1.5: no duties
	MRLocal      MRMode = 1 << 2  // local buffers are registered too
	MRRaw        MRMode = 1 << 3  // keys are exchanged in raw form
	MRVirtAddr   MRMode = 1 << 4  // regions are addressed by virtual address, not by offset
	MRAllocated  MRMode = 1 << 5  // only mapped memory is registered
	MRProvKey    MRMode = 1 << 6  // the provider chooses keys
	MRMMUNotify  MRMode = 1 << 7  // the provider is told when a region's pages change
	MRRMAEvent   MRMode = 1 << 8  // regions that count accesses say so when registered
	MREndpoint   MRMode = 1 << 9  // regions are bound to an endpoint
	MRHMEM       MRMode = 1 << 10 // device memory is registered
	MRCollective MRMode = 1 << 11 // buffers of collective operations are registered
)

var mrModeNames = names.Table[MRMode]{
	Kind:   "registration mode",
	Set:    true,
	Prefix: "FI_MR_",
	Names: map[MRMode]string{
		MRBasic:      "FI_MR_BASIC",
		MRScalable:   "FI_MR_SCALABLE",
		MRLocal:      "FI_MR_LOCAL",
		MRRaw:        "FI_MR_RAW",
		MRVirtAddr:   "FI_MR_VIRT_ADDR",
		MRAllocated:  "FI_MR_ALLOCATED",
		MRProvKey:    "FI_MR_PROV_KEY",
		MRMMUNotify:  "FI_MR_MMU_NOTIFY",
		MRRMAEvent:   "FI_MR_RMA_EVENT",
		MREndpoint:   "FI_MR_ENDPOINT",
		MRHMEM:       "FI_MR_HMEM",
		MRCollective: "FI_MR_COLLECTIVE",
	},
}

// String returns libfabric's names for m, such as "FI_MR_BASIC|FI_MR_SCALABLE".
func (m MRMode) String() string { return mrModeNames.Format(m) }

// MarshalText returns the same text as String.
func (m MRMode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads that text, or a looser form such as "basic, scalable".
func (m *MRMode) UnmarshalText(text []byte) error { return unmarshalName(&mrModeNames, m, text) }
