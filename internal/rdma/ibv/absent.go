//go:build !linux || !(amd64 || arm64) || portable

package ibv

import (
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/rdma"
)

// Load fails, since this system has no RDMA libraries that Weft can use.
func Load() (rdma.Library, error) {
	return nil, errno.NoData.With("RDMA needs Linux on amd64 or arm64")
}
