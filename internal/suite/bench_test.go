package suite

import (
	"testing"

	"github.com/weft-fabric/weft"
)

// BenchmarkBlockingRoundTrip runs both ends on one goroutine, so it shows the
// cost of the calls without that of moving cache lines.
func BenchmarkBlockingRoundTrip(b *testing.B) {
	for _, provider := range weft.Providers() {
		b.Run(provider, func(b *testing.B) {
			x, y := kind{fabric{address: provider + "://127.0.0.1:0"}, weft.RDM}.pair(b, setup{}, setup{})
			ctx, buf := bounded(b), make([]byte, 8)
			for b.Loop() {
				for _, way := range [...][2]*node{{x, y}, {y, x}} {
					check(b, way[0].Send(ctx, way[0].peer, 1, buf))
					_, err := way[1].Recv(ctx, weft.AnyPeer, 1, buf)
					check(b, err)
				}
			}
		})
	}
}
