package weft

import "github.com/weft-fabric/weft/internal/engine"

// A Path describes the connection to a peer.
type Path struct {
	Provider  string `json:"provider"`  // what carries it: "shm", "tcp", "udp", "verbs", "ofi" or "xdp"
	Libfabric bool   `json:"libfabric"` // the peer is C libfabric

	Encrypted bool `json:"encrypted"` // under a key or TLS
	// PassedOver says why the auto provider is not using shared memory or RDMA, or why ofi
	// copies what its device could move.
	PassedOver string `json:"passed_over,omitempty"`

	// Device says how a [DeviceBuffer] of this end last moved, if one has: "ipc" from device to device within
	// a host, "dmabuf" or "address" by RDMA as it was registered, or "staged" through host memory.
	Device string `json:"device,omitempty"`
	// Staged says why it was staged.
	Staged string `json:"staged,omitempty"`

	// Rails is empty unless the connection runs over [Config.Rails]. It then gives each one's state and its share of
	// the bytes, as in "eth0 up 80%, eth1 down 20%". [PeerStats.Rails] has the details.
	Rails string `json:"rails,omitempty"`
}

// Path returns the path to a peer. It fails with [ErrNotConnected] while there is
// no connection, as before the first operation.
func (ep *Endpoint) Path(peer Peer) (Path, error) {
	path, err := ep.engine.Path(engine.Addr(peer))
	return Path(path), opError("path", Address{}, err)
}
