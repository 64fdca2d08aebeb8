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
	mem    []byte
	access rdma.Access
	key    uint32
	locked uint64
}

// remoteBit tells a remote key from a local one, so that neither serves as the other.
const remoteBit = 1 << 31

func (d *pd) Register(b []byte, access rdma.Access) (rdma.MR, error) {
	p := d.p
	defer p.lock()()
	if err := d.call("Register"); err != nil {
		return nil, err
	}
	if len(b) == 0 || access&(rdma.RemoteWrite|rdma.RemoteAtomic) != 0 && access&rdma.LocalWrite == 0 {
		return nil, p.misuse("Register of nothing, or for remote writes alone")
	}
	locked := (sys.Address(&b[0])%pageSize + uint64(len(b)) + pageSize - 1) / pageSize * pageSize
	if locked > p.options.LockLimit-p.counts.Locked {
		return nil, os.NewSyscallError("Register", syscall.ENOMEM)
	}
	m := &mr{object: d.member("MR"), mem: b, access: access, key: p.f.number(), locked: locked}
	d.mrs[m.key] = m
	p.counts.Locked += locked
	return m, nil
}

func (m *mr) Keys() (local, remote uint32) { return m.key, m.key | remoteBit }

func (m *mr) Close() error {
	defer m.p.lock()()
	if m.close() {
		delete(m.pd.mrs, m.key)
		m.p.counts.Locked -= m.locked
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
	offset := addr - sys.Address(&m.mem[0])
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
