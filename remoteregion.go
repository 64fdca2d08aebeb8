package weft

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/weft-fabric/weft/internal/errno"
)

// A RemoteRegion names a peer's region, or part of one. It can travel in a
// message, as text or as 24 bytes. Calls that take an offset count from its Addr and
// ignore its Len: only the region itself bounds an access.
type RemoteRegion struct {
	Key  uint64
	Addr uint64 // of its first byte: an offset in the region, or a virtual address
	Len  int
}

const remoteRegionSize = 24

// Slice returns the n bytes of r from offset on. Whether they exist is checked
// by the peer, against the region itself.
func (r RemoteRegion) Slice(offset, n int) RemoteRegion {
	return RemoteRegion{Key: r.Key, Addr: r.Addr + uint64(offset), Len: n}
}

// AppendBinary appends the key, address and length, each as 8 little-endian bytes.
func (r RemoteRegion) AppendBinary(b []byte) ([]byte, error) {
	le := binary.LittleEndian
	return le.AppendUint64(le.AppendUint64(le.AppendUint64(b, r.Key), r.Addr), uint64(r.Len)), nil
}

// MarshalBinary returns what AppendBinary appends.
func (r RemoteRegion) MarshalBinary() ([]byte, error) { return r.AppendBinary(nil) }

// UnmarshalBinary reads what MarshalBinary returns.
func (r *RemoteRegion) UnmarshalBinary(b []byte) error {
	le := binary.LittleEndian
	if len(b) != remoteRegionSize || int(le.Uint64(b[16:])) < 0 {
		return opError("unmarshal region", Address{}, errno.Invalid.With(fmt.Sprintf("%d bytes that do not describe one", len(b))))
	}
	*r = RemoteRegion{Key: le.Uint64(b), Addr: le.Uint64(b[8:]), Len: int(le.Uint64(b[16:]))}
	return nil
}

// MarshalText returns the key and address in hexadecimal and the length in
// decimal, such as "9f3c2a71d4e8b605:0:4096".
func (r RemoteRegion) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%x:%x:%d", r.Key, r.Addr, r.Len), nil
}

// UnmarshalText reads what MarshalText returns.
func (r *RemoteRegion) UnmarshalText(text []byte) error {
	keyText, rest, _ := strings.Cut(strings.TrimSpace(string(text)), ":")
	addrText, lenText, _ := strings.Cut(rest, ":")
	key, keyErr := strconv.ParseUint(keyText, 16, 64)
	addr, addrErr := strconv.ParseUint(addrText, 16, 64)
	n, lenErr := strconv.Atoi(lenText)
	if cmp.Or(keyErr, addrErr, lenErr) != nil || n < 0 {
		return opError("parse region", Address{}, errno.Invalid.With(fmt.Sprintf("want key:address:length, not %q", text)))
	}
	*r = RemoteRegion{Key: key, Addr: addr, Len: n}
	return nil
}
