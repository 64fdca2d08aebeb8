package rails

import (
	"testing"

	"github.com/weft-fabric/weft/internal/transport"
)

type decliner struct {
	transport.RailPinner
	declines bool
}

func (d decliner) Declines() bool { return d.declines }

// No rail is up here, as for a moment after all have been reset.
func TestDeviceDeclinesUnlessItsTransfersCanFailOver(t *testing.T) {
	// A device that declines is an n.
	for devices, want := range map[string]bool{"y": false, "yy": false, "yny": false, "n": true, "nn": true, "yn": true, "nyn": true} {
		d := &Device{Bond: new(Bond)}
		for _, letter := range devices {
			d.devices = append(d.devices, &end{pinner: decliner{declines: letter == 'n'}})
		}
		if d.Declines() != want {
			t.Errorf("%s: declines is %t", devices, !want)
		}
	}
}
