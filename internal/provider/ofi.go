package provider

import (
	"strings"
	"sync"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/fabric"
	"github.com/weft-fabric/weft/internal/transport"
	"github.com/weft-fabric/weft/internal/transport/ofi"
)

// ofiProvider has a fabric only in a program that imports package ofi. Its fabrics are libfabric's
// providers, and its domains are the interfaces on which connections begin.
var ofiProvider = &Provider{
	Name: ofi.Name, kin: []string{"auto"},
	missing: func() error {
		_, err := ofi.Default()
		return err
	},
	onFabric: func(name string) (*transport.Opener, error) {
		p, err := ofi.Find(name)
		if err != nil {
			return nil, err
		}
		ofiFabrics.Lock()
		defer ofiFabrics.Unlock()
		if ofiFabrics.all[p] == nil {
			ofiFabrics.all[p] = new(transport.Opener(p.Open))
		}
		return ofiFabrics.all[p], nil
	},
	locate: locateOFI,
}

var ofiFabrics = struct {
	sync.Mutex
	all map[*ofi.Provider]*transport.Opener
}{all: map[*ofi.Provider]*transport.Opener{}}

func locateOFI(n *fabric.Negotiation, hints Hints, env fabric.Env) ([]Place, error) {
	p, err := ofi.Find(hints.Fabric)
	if err != nil {
		n.Refuse("fabric", strings.TrimSpace(hints.Fabric), errno.Detail(err))
		return nil, nil
	}
	hints.Fabric = ""
	places, err := locateIP(n, hints, env)
	for i := range places {
		places[i].Fabric = p.Provider
	}
	return places, err
}
