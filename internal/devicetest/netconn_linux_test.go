//go:build !portable

package devicetest

import (
	"net"
	"testing"

	"golang.org/x/net/nettest"

	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/rdma/model"
	"github.com/weft-fabric/weft/internal/transport/verbs"
	"github.com/weft-fabric/weft/netconn"
)

func TestModelCarriesNetConn(t *testing.T) {
	process := newWorld(t).fabric.Process(model.Options{})
	verbs.Install(func() (rdma.Library, error) { return process, nil })
	l := must(netconn.Listen("verbs://127.0.0.1:0"))(t)
	defer func() { check(t, l.Close()) }()
	nettest.TestConn(t, func() (a, b net.Conn, stop func(), err error) {
		if a, err = netconn.Dial(t.Context(), l.Addr().String()); err == nil {
			b, err = l.Accept()
		}
		return a, b, func() { _, _ = a.Close(), b.Close() }, err
	})
}
