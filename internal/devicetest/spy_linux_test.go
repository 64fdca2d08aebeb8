//go:build !portable

package devicetest

import (
	"sync"
	"sync/atomic"

	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/transport"
)

// A spy is a library that notes the device's keys, which spares a test the guessing.
type spy struct {
	rdma.Library
	places  sync.Map // the latest for each address
	windows atomic.Int64
}

func (s *spy) place(mem []byte) (transport.Place, bool) {
	found, _ := s.places.Load(sys.Address(&mem[0]))
	at, ok := found.(transport.Place)
	return at, ok
}

func (s *spy) Addresses() ([]rdma.Address, error) {
	all, err := s.Library.Addresses()
	for i := range all {
		all[i].Device = spyDevice{all[i].Device, s}
	}
	return all, err
}

func (s *spy) NewID(service rdma.Service) (rdma.ID, error) {
	id, err := s.Library.NewID(service)
	return spyID{id, s}, err
}

type spyID struct {
	rdma.ID
	spy *spy
}

func (i spyID) Device() (rdma.Device, error) {
	d, err := i.ID.Device()
	return spyDevice{d, i.spy}, err
}

func (i spyID) Event() (rdma.Event, bool) {
	e, ok := i.ID.Event()
	if e.ID != nil {
		e.ID = spyID{e.ID, i.spy}
	}
	return e, ok
}

type spyDevice struct {
	rdma.Device
	spy *spy
}

func (d spyDevice) NewPD() (rdma.PD, error) {
	pd, err := d.Device.NewPD()
	return spyPD{pd, d.spy}, err
}

type spyPD struct {
	rdma.PD
	spy *spy
}

func (d spyPD) Register(b []byte, iova uint64, access rdma.Access) (rdma.MR, error) {
	mr, err := d.PD.Register(b, iova, access)
	if err == nil && access&rdma.RemoteRead != 0 {
		_, key := mr.Keys()
		d.spy.places.Store(sys.Address(&b[0]), transport.Place{Addr: iova, Key: uint64(key)})
	}
	return mr, err
}

func (d spyPD) NewWindow() (rdma.Window, error) {
	w, err := d.PD.NewWindow()
	if err == nil {
		d.spy.windows.Add(1)
	}
	return w, err
}
