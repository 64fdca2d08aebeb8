//go:build !portable

package suite

import (
	"net/netip"
	"os"

	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/rdma/ibv"
	device "github.com/weft-fabric/weft/internal/rdma/model"
	"github.com/weft-fabric/weft/internal/transport/verbs"
)

// Verbs takes part only where WEFT_TEST_RDMA is set. With the value "model" it runs
// on a device in memory, which tests with child processes cannot use.
func init() {
	switch os.Getenv("WEFT_TEST_RDMA") {
	case "":
		return
	case "model":
		verbs.Install(func() (rdma.Library, error) {
			return device.New().Process(device.Options{Atomics: rdma.GlobalAtomics}), nil
		})
	default:
		verbs.Install(ibv.Load)
	}
	p, err := verbs.Installed()
	if err != nil {
		panic(err)
	}
	devices, err := p.Devices()
	if err != nil {
		panic(err)
	}
	address := "verbs://" + netip.AddrPortFrom(devices[0].IP, 0).String()
	// Heavy tests take a sample, since the processor may be emulated.
	fabrics = append(fabrics, fabric{name: "verbs", address: address, path: "verbs", bare: p.Opener(), eager: 64 << 10, ip: true, oneSocket: true, repeats: true})
}
