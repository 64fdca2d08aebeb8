package sys

import (
	"structs"
	"unsafe"

	"golang.org/x/sys/unix"
)

// BatchSize is the most datagrams in one system call.
const BatchSize = 64

// An Envelope is the address and the control messages of one datagram.
type Envelope struct {
	_       structs.HostLayout
	Control [128]byte
	Name    [unix.SizeofSockaddrInet6 + 4]byte
}

type mmsghdr struct {
	_ structs.HostLayout
	unix.Msghdr
	len uint32
}

// A Batch is the arguments of sendmmsg or recvmmsg.
type Batch struct {
	headers   [BatchSize]mmsghdr
	buffers   [BatchSize]unix.Iovec
	Envelopes [BatchSize]Envelope
}

// Set describes datagram i by its buffer, and by how much of its envelope counts.
func (b *Batch) Set(i int, buf []byte, name, control int) {
	h, e := &b.headers[i].Msghdr, &b.Envelopes[i]
	b.buffers[i] = iovec(buf)
	h.Name, h.Namelen, h.Iov, h.Control = &e.Name[0], uint32(name), &b.buffers[i], &e.Control[0]
	h.SetIovlen(1)
	h.SetControllen(control)
}

// Got returns the length and control messages of datagram i, once it has been received.
func (b *Batch) Got(i int) (n int, control []byte) {
	return int(b.headers[i].len), b.Envelopes[i].Control[:b.headers[i].Controllen]
}

// Send sends datagrams from one index up to another, and returns how many went.
// A single one needs no sendmmsg.
func (b *Batch) Send(fd, from, to int) (int, unix.Errno) {
	return b.call(unix.SYS_SENDMSG, unix.SYS_SENDMMSG, fd, from, to, unix.MSG_NOSIGNAL)
}

// Recv receives at most the first n datagrams likewise.
func (b *Batch) Recv(fd, n, flags int) (int, unix.Errno) {
	return b.call(unix.SYS_RECVMSG, unix.SYS_RECVMMSG, fd, 0, n, flags)
}

func (b *Batch) call(one, many uintptr, fd, from, to, flags int) (int, unix.Errno) {
	h := &b.headers[from]
	flags |= unix.MSG_DONTWAIT
	var n int
	switch {
	case to-from > 1:
		n = rawCall(many, fd, (*byte)(unsafe.Pointer(h)), uintptr(to-from), uintptr(flags), nil, 0)
		return max(n, 0), unix.Errno(max(-n, 0))
	case one == unix.SYS_SENDMSG && h.Controllen == 0:
		n = rawCall(unix.SYS_SENDTO, fd, h.Iov.Base, uintptr(h.Iov.Len), uintptr(flags), h.Name, uintptr(h.Namelen)) // the kernel copies less in
	default:
		n = rawCall(one, fd, (*byte)(unsafe.Pointer(h)), uintptr(flags), 0, nil, 0)
	}
	if h.len = uint32(n); n < 0 {
		return 0, unix.Errno(-n)
	}
	return 1, 0
}

// PutControl writes the header of a control message at an offset of e, and returns
// the place of its n bytes and the next offset.
func (e *Envelope) PutControl(at int, level, typ int32, n int) (data []byte, next int) {
	h := View[unix.Cmsghdr](e.Control[at:])
	h.Level, h.Type = level, typ
	h.SetLen(unix.CmsgLen(n))
	data = e.Control[at+unix.CmsgLen(0):][:n]
	clear(data)
	return data, at + unix.CmsgSpace(n)
}
