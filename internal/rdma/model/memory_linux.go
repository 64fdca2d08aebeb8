package model

import (
	"os"
	"syscall"

	"github.com/weft-fabric/weft/internal/rdma"
	"github.com/weft-fabric/weft/internal/sys"
)

const pageSize = 4096

type mr struct {
	object
	mem     []byte
	addr    uint64 // of that, as requests have it
	mapping []byte // of a dmabuf, which has mem
	access  rdma.Access
	key     uint32
	locked  uint64
}

// remoteBit tells a remote key from a local one, so that neither serves as the other.
const remoteBit = 1 << 31

func (d *pd) Register(b []byte, iova uint64, access rdma.Access) (rdma.MR, error) {
	p := d.p
	defer p.lock()()
	addr := sys.Address(&b[0])
	if err := d.admit("Register", rdma.Range{Addr: addr, Len: len(b)}, iova, access); err != nil {
		return nil, err
	}
	locked := (addr%pageSize + uint64(len(b)) + pageSize - 1) / pageSize * pageSize
	if locked > p.options.LockLimit-p.counts.Locked {
		return nil, os.NewSyscallError("Register", syscall.ENOMEM)
	}
	return d.add(&mr{mem: b, addr: iova, access: access, locked: locked}), nil
}

func (d *pd) RegisterDevice(at rdma.Range, iova uint64, dmabuf int, offset uint64, access rdma.Access) (_ rdma.MR, err error) {
	p, call := d.p, "RegisterDevice"
	if dmabuf >= 0 {
		call = "RegisterDMABuf"
	}
	defer p.lock()()
	if err := d.admit(call, at, iova, access); err != nil {
		return nil, err
	}
	m := &mr{addr: iova, access: access}
	switch {
	case dmabuf >= 0 && offset%pageSize != at.Addr%pageSize:
		return nil, p.misuse("a dmabuf's offset and address differ within their page")
	case dmabuf >= 0:
		if m.mapping, err = syscall.Mmap(dmabuf, 0, int(offset)+at.Len, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED); err != nil {
			return nil, os.NewSyscallError(call, err)
		}
		m.mem = m.mapping[offset:]
	case p.options.PeerMemory != nil:
		m.mem = p.options.PeerMemory(uintptr(at.Addr), at.Len)
	}
	if m.mem == nil {
		return nil, os.NewSyscallError(call, syscall.EFAULT)
	}
	return d.add(m), nil
}

func (d *pd) admit(call string, at rdma.Range, iova uint64, access rdma.Access) error {
	switch err := d.call(call); {
	case err != nil:
		return err
	case iova%pageSize != at.Addr%pageSize || iova != at.Addr && d.p.options.FixedIOVA:
		return d.p.misuse(call + " with an iova that the device cannot have")
	case at.Len == 0 || access&(rdma.RemoteWrite|rdma.RemoteAtomic) != 0 && access&rdma.LocalWrite == 0:
		return d.p.misuse(call + " of nothing, or for remote writes alone")
	case access&rdma.Bindable != 0 && d.p.options.NoWindows:
		return d.p.misuse(call + " for windows on a device without")
	}
	return nil
}

func (d *pd) add(m *mr) *mr {
	m.object, m.key = d.member("MR"), d.p.f.number()
	d.mrs[m.key] = m
	d.p.counts.Locked += m.locked
	return m
}

func (m *mr) Keys() (local, remote uint32) { return m.key, m.key | remoteBit }

func (m *mr) Close() error {
	defer m.p.lock()()
	if m.close() {
		delete(m.pd.mrs, m.key)
		if m.p.counts.Locked -= m.locked; m.mapping != nil {
			return syscall.Munmap(m.mapping)
		}
	}
	return nil
}

// reach returns the memory that a key, a range and rights admit the device to.
func (d *pd) reach(key uint32, addr uint64, size int, access rdma.Access) ([]byte, bool) {
	if size == 0 {
		return nil, true
	}
	m := d.mrs[key]
	if m == nil || m.access&access != access {
		return nil, false
	}
	return m.at(addr, size)
}

func (m *mr) at(addr uint64, size int) ([]byte, bool) {
	offset := addr - m.addr
	if offset > uint64(len(m.mem)) || size > len(m.mem[offset:]) {
		return nil, false
	}
	return m.mem[offset:][:size], true
}

// covers reports whether a local key is good for b.
func (d *pd) covers(key uint32, b []byte, access rdma.Access) bool {
	if len(b) == 0 {
		return true
	}
	_, ok := d.reach(key, sys.Address(&b[0]), len(b), access)
	return ok
}

// resolve is covers for a request, which it gives the Data that its Range stands for.
func (d *pd) resolve(s *rdma.Send, access rdma.Access) (ok bool) {
	if s.Range.Len == 0 {
		return d.covers(s.Key, s.Data, access)
	}
	s.Data, ok = d.reach(s.Key, s.Range.Addr, s.Range.Len, access)
	return ok
}
