//go:build libfabric

package main

// #include "provider.h"
import "C"

import (
	"unsafe"

	"github.com/weft-fabric/weft"
)

type sharedTx struct {
	base
	*weft.SharedTx
}

//export weftOpenSharedTx
func weftOpenSharedTx(self *C.struct_object, parent C.handle_t, attr *C.struct_fi_tx_attr) C.int {
	return open(self, parent, func(d *domain) (object, error) {
		info := d.info
		if attr != nil {
			info.Tx = importTx(attr)
		}
		t, err := d.NewSharedTx(info)
		return &sharedTx{SharedTx: t}, err
	})
}

func (t *sharedTx) close() error { return t.Close() }

type sharedRx struct {
	base
	*weft.SharedRx
	domain *domain
	caps   weft.Caps
	unread *weft.Counter
}

func (r *sharedRx) owner() *domain               { return r.domain }
func (r *sharedRx) unreadCounter() *weft.Counter { return r.unread }

//export weftOpenSharedRx
func weftOpenSharedRx(self *C.struct_object, parent C.handle_t, attr *C.struct_fi_rx_attr) C.int {
	return open(self, parent, func(d *domain) (object, error) {
		info := d.info
		if attr != nil {
			info.Rx = importRx(attr)
		}
		self.rx_flags, info.Rx.OpFlags = C.uint64_t(info.Rx.OpFlags), 0
		r, err := d.NewSharedRx(info, nil)
		if err != nil {
			return nil, err
		}
		unread, _ := d.NewCounter() // r keeps d open
		return &sharedRx{SharedRx: r, domain: d, caps: d.grant.shown(info.Caps), unread: unread}, nil
	})
}

func (r *sharedRx) close() error {
	if err := r.Close(); err != nil {
		return err
	}
	r.domain.work.cancel(func(w *work) bool { return w.on == r })
	return r.unread.Close()
}

func (r *sharedRx) control(command C.int, arg unsafe.Pointer) error {
	if command == C.FI_ENABLE {
		return nil // it takes receives from the start
	}
	return controlFlags(r.self, command, arg)
}

func (r *sharedRx) post(t *C.struct_transfer, counts *weft.Counter) error {
	if t.verb != C.VERB_RECV {
		return weft.ErrNoSys
	}
	op := weft.Op{Counter: counts}
	if err := importOp(&op, t, r.caps); err != nil {
		return err
	}
	if directs(r.caps, &op) && (t.addr != C.FI_ADDR_UNSPEC || r.caps&weft.CapExactDirectedRecv != 0) {
		return refusal(weft.ErrNoSys, "a shared context's receive cannot name its source")
	}
	return r.PostRecv(&op)
}
