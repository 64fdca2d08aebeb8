package weft

// An Info describes one way to communicate: a provider, a type of endpoint, a
// local address, and their attributes. As hints to [GetInfo] it describes what
// the caller needs, and a field left zero accepts the provider's default.
//
// An Info holds no references: it may be copied and compared.
type Info struct {
	// Provider is a name from [Providers]. Hints may list several, as in
	// "tcp,shm", or those to leave out, as in "^shm".
	Provider string `json:"provider"`

	// Fabric names the network: over IP, the subnet.
	Fabric string `json:"fabric"`

	Caps       Caps       `json:"caps"`
	Mode       Mode       `json:"mode"`
	AddrFormat AddrFormat `json:"addr_format"`

	Src  Address `json:"src,omitzero"`  // the local address
	Dest Address `json:"dest,omitzero"` // the peer to reach

	Tx       TxAttr       `json:"tx"`
	Rx       RxAttr       `json:"rx"`
	Endpoint EndpointAttr `json:"endpoint"`
	Domain   DomainAttr   `json:"domain"`
}

// TxAttr describes an endpoint's transmit side.
type TxAttr struct {
	Caps        Caps  `json:"caps"`          // those of Info.Caps that this side has
	OpFlags     Flags `json:"op_flags"`      // the flags of an operation that gives none
	MsgOrder    Order `json:"msg_order"`     // the order in which the peer sees operations
	CompOrder   Order `json:"comp_order"`    // the order in which they complete
	InjectSize  int   `json:"inject_size"`   // the longest message that takes the Inject flag
	Size        int   `json:"size"`          // how many operations may be outstanding
	IOVLimit    int   `json:"iov_limit"`     // local buffers in one operation
	RMAIOVLimit int   `json:"rma_iov_limit"` // remote segments in one operation
}

// RxAttr describes an endpoint's receive side.
type RxAttr struct {
	Caps      Caps  `json:"caps"`       // those of Info.Caps that this side has
	OpFlags   Flags `json:"op_flags"`   // the flags of an operation that gives none
	MsgOrder  Order `json:"msg_order"`  // the order in which a peer's operations are seen
	CompOrder Order `json:"comp_order"` // the order in which they complete
	Size      int   `json:"size"`       // how many receives may be posted
	IOVLimit  int   `json:"iov_limit"`  // buffers in one receive

	// TotalBufferedRecv is the budget, in bytes, for messages that arrive
	// before their receive. A hint below 64 KiB is raised to that.
	TotalBufferedRecv int `json:"total_buffered_recv"`
}

// EndpointAttr describes an endpoint as a whole.
type EndpointAttr struct {
	Type            EndpointType `json:"type"`
	Protocol        Protocol     `json:"protocol"`
	ProtocolVersion int          `json:"protocol_version"`
	MaxMsgSize      int          `json:"max_msg_size"` // the longest message, in bytes

	// MsgPrefixSize is the room that [ModeMsgPrefix] puts at the start of each buffer.
	// It counts in a completion's Len, but towards no limit, and is never sent.
	MsgPrefixSize int `json:"msg_prefix_size"`

	// The longest remote accesses for which read-after-write,
	// write-after-read and write-after-write order also hold for the data.
	MaxOrderRAWSize int `json:"max_order_raw_size"`
	MaxOrderWARSize int `json:"max_order_war_size"`
	MaxOrderWAWSize int `json:"max_order_waw_size"`

	TagBits    int `json:"tag_bits"`    // how many low bits of a tag take part in matching
	TxContexts int `json:"tx_contexts"` // transmit contexts in the endpoint
	RxContexts int `json:"rx_contexts"` // receive contexts in the endpoint
}

// DomainAttr describes a domain. A count of [math.MaxInt] means that only the
// system's resources limit it.
type DomainAttr struct {
	Name            string       `json:"name"` // over IP, the network interface
	Caps            Caps         `json:"caps"` // those of Info.Caps that hold for the whole domain
	Threading       Threading    `json:"threading"`
	ControlProgress Progress     `json:"control_progress"`
	DataProgress    Progress     `json:"data_progress"`
	ResourceMgmt    ResourceMgmt `json:"resource_mgmt"`
	AVType          AVType       `json:"av_type"`
	MRMode          MRMode       `json:"mr_mode"`

	MRKeySize  int `json:"mr_key_size"`  // bytes in a region's key
	MRIOVLimit int `json:"mr_iov_limit"` // buffers in one region
	CQDataSize int `json:"cq_data_size"` // bytes of remote completion data in a message

	// How many of each the domain can hold.
	Endpoints        int `json:"endpoints"`
	CompletionQueues int `json:"completion_queues"`
	Counters         int `json:"counters"`
	Regions          int `json:"regions"`
	TxContexts       int `json:"tx_contexts"`
	RxContexts       int `json:"rx_contexts"`

	// How many contexts one endpoint can have, and how many endpoints can
	// share one context.
	MaxEndpointTx int `json:"max_endpoint_tx"`
	MaxEndpointRx int `json:"max_endpoint_rx"`
	MaxSharedTx   int `json:"max_shared_tx"`
	MaxSharedRx   int `json:"max_shared_rx"`
}
