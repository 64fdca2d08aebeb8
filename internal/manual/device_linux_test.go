//go:build !portable

package manual

import (
	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/rdma/model"
	"github.com/weft-fabric/weft/internal/transport/verbs"
)

// A device in memory lets discovery answer for verbs on any host.
func init() {
	verbs.Install(func() (rdma.Library, error) { return model.New().Process(model.Options{}), nil })
}
