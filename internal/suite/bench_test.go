package suite

import (
	"strconv"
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

// BenchmarkPostedWindow does the same for posted operations, a window at a time.
func BenchmarkPostedWindow(b *testing.B) {
	for _, window := range []int{1, 64} {
		b.Run(strconv.Itoa(window), func(b *testing.B) {
			x, y := kind{fabric{address: "auto://127.0.0.1:0"}, weft.RDM}.pair(b, setup{}, setup{})
			send := weft.Op{Peer: x.peer, Buf: make([]byte, 8), Flags: weft.Tagged}
			recv := weft.Op{Buf: make([]byte, 8), Flags: weft.Tagged}
			done := make([]weft.Completion, window)
			for i := 0; i < b.N; i += window {
				for range window {
					if y.PostRecv(&recv) != nil || x.PostSend(&send) != nil {
						b.Fatal("an operation was refused")
					}
				}
				for sent, received := 0, 0; sent+received < 2*window; {
					sent, received = sent+x.cq.Poll(done), received+y.cq.Poll(done)
				}
			}
		})
	}
}
