package suite

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
)

// wantPath checks what carries n's traffic to peer, and why shared memory does not.
func (n *node) wantPath(t testing.TB, peer weft.Peer, provider, why string) {
	t.Helper()
	path := must(n.Path(peer))(t)
	if path.Provider != provider || path.Libfabric || !strings.Contains(path.PassedOver, why) || why == "" && path.PassedOver != "" {
		t.Fatalf("got the path %+v, want %s with the reason %q", path, provider, why)
	}
}

// eachAuto runs test on the auto provider, if it has a choice of paths.
func eachAuto(t *testing.T, test func(*testing.T, kind)) {
	if nearestPath() == "shm" {
		eachOf(t, "auto", test)
	}
}

func TestPathNamesWhatCarriesTheConnection(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		a, b := k.pair(t, setup{}, setup{})
		if k.typ == weft.RDM {
			wantError(t, errorOf(a.Path(a.peer)), weft.ErrNotConnected)
		}
		flush(t, a, b)
		a.wantPath(t, a.peer, k.path, "")
		b.wantPath(t, b.peer, k.path, "")
	})
}

func TestAutoAndTCPInteroperate(t *testing.T) {
	eachAuto(t, func(t *testing.T, k kind) {
		tcp := setup{info: weft.Info{Src: parse(t, fabrics[0].address)}}
		for _, autoDials := range []bool{true, false} {
			auto, plain := k.pair(t, setup{}, tcp)
			a, b, why := auto, plain, "does not offer"
			if !autoDials {
				a, b, why = plain, auto, "did not ask"
			}
			mem, data := make([]byte, large), payload(1, large)
			check(t, a.Write(bounded(t), a.peer, b.expose(t, mem), 0, data))
			b.wantMemory(t, mem, data)
			flush(t, b, a)
			auto.wantPath(t, auto.peer, "tcp", why)
			plain.wantPath(t, plain.peer, "tcp", "")
		}
	})
}

func TestAutoFallsBackWhereSharedMemoryIsUnusable(t *testing.T) {
	eachAuto(t, func(t *testing.T, k kind) {
		file := filepath.Join(t.TempDir(), "file")
		check(t, os.WriteFile(file, nil, 0o600))
		in := func(dir string) setup { return setup{config: weft.Config{SHMDir: dir}} }
		for _, k.typ = range []weft.EndpointType{weft.RDM, weft.MSG} {
			for _, test := range []struct {
				dialer, listener       setup
				dialerWhy, listenerWhy string
			}{
				{in(file), setup{}, "could not be reached", "could not reach"},
				{in(t.TempDir()), in(t.TempDir()), "could not be reached", "could not reach"},
				{setup{}, in(file), "does not offer", "could not listen"},
			} {
				a, b := k.pair(t, test.dialer, test.listener)
				flush(t, a, b)
				a.wantPath(t, a.peer, "tcp", test.dialerWhy)
				b.wantPath(t, b.peer, "tcp", test.listenerWhy)
			}
		}
	})
}
