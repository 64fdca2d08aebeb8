//go:build !linux || portable

package verbs

import (
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/transport"
)

// A Provider has no devices on this system.
type Provider struct{}

// New returns a provider without devices.
func New(rdma.Library) *Provider { return new(Provider) }

// Opener returns nil.
func (*Provider) Opener() transport.Opener { return nil }

// Devices fails.
func (*Provider) Devices() ([]Device, error) { return nil, errno.NoData.With("RDMA needs Linux") }

// Reserve pins nothing.
func (*Provider) Reserve([]byte, transport.Rights) ([]transport.Pin, error) {
	return nil, nil
}
