package weft

import (
	"fmt"
	"slices"

	"github.com/weft-fabric/weft/internal/arena"
	"github.com/weft-fabric/weft/internal/engine"
	"github.com/weft-fabric/weft/internal/engine/rma"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/memory"
	"github.com/weft-fabric/weft/internal/sys"
)

// maxRegionBufs keeps short the search that each piece of an access takes.
const maxRegionBufs = 16

// A Region is memory that peers may read, write or update, through any endpoint
// of its domain and without the application's help.
//
// Any peer that knows the key has the region's rights. A program learns that a
// peer's write has ended from a message, from the write's remote data or from a
// counter; until then it must leave those bytes alone. The race detector does not
// know that an initiator in the same process has seen its access end, so there too
// let the target learn it in one of these ways.
type Region struct {
	domain *Domain
	region rma.Region
	block  *arena.Block // if the memory ends with the region
}

// RegionOptions are the rarer choices for a region. Nil means the zero value.
type RegionOptions struct {
	// Key is the key to use if HasKey is set. Otherwise it is 64 random bits.
	Key    uint64
	HasKey bool

	// Virtual makes peers address the region by its address in this process,
	// which that reveals, instead of from zero.
	Virtual bool

	_ [0]func() // not comparable, so that it can gain any field
}

// Register opens mem to peers, with the rights [RemoteRead], [RemoteWrite] or
// both. An atomic operation that returns old values needs the first, and one
// that can change them the second. Mem is not copied. On verbs it is pinned until
// Close, and the error is [ErrNoMemory] if the limit on locked memory forbids that.
// On auto it is pinned once a peer with a device uses it, if it can be.
//
// On RDMA, a local buffer of a read, write, send or receive that lies in a region uses the region's pin
// instead of one of its own. A pool that is only for that is registered with no rights.
func (d *Domain) Register(mem []byte, rights Flags, opts *RegionOptions) (*Region, error) {
	r, err := d.register(memory.Run{Host: mem}, nil, nil, rights, opts)
	return r, opError("register", Address{}, err)
}

// RegisterBufs is [Domain.Register] for up to 16 buffers, which peers see end to end. With
// [RegionOptions.Virtual] the region starts at the address of its first byte. An element of an
// atomic operation must lie within one buffer. Unless only one has any bytes, the engine serves every access to it.
func (d *Domain) RegisterBufs(bufs [][]byte, rights Flags, opts *RegionOptions) (*Region, error) {
	bufs = slices.DeleteFunc(slices.Clone(bufs), func(b []byte) bool { return len(b) == 0 })
	switch {
	case len(bufs) > maxRegionBufs:
		return nil, opError("register", Address{}, errno.Invalid.With(fmt.Sprintf("%d buffers, and the limit is %d", len(bufs), maxRegionBufs)))
	case len(bufs) == 0:
		return d.Register(nil, rights, opts)
	case len(bufs) == 1:
		return d.Register(bufs[0], rights, opts)
	}
	r, err := d.register(memory.Run{}, bufs, nil, rights, opts)
	return r, opError("register", Address{}, err)
}

// RegisterDevice is [Domain.Register] for a device's memory, which must not be freed before Close. Peers
// read and write it as any region, and their atomic operations on it fail with [ErrNotSupported].
//
// On RDMA it is pinned when it is first used. If the network card cannot reach it, the engine serves it.
func (d *Domain) RegisterDevice(mem DeviceBuffer, rights Flags, opts *RegionOptions) (*Region, error) {
	r, err := d.register(memory.Run{Device: memory.Buffer(mem)}, nil, nil, rights, opts)
	return r, opError("register", Address{}, err)
}

// AllocRegion returns a region of size zeroed bytes, whose memory is [Region.Bytes] and ends with it.
// It takes rights as [Domain.Register] does, a file descriptor, and whole pages.
//
// A peer on this host that uses its key through shared memory maps it. From then on that peer's reads,
// writes and atomic operations are plain instructions, for which this process runs no code and may even be stopped. The
// engine still serves those that carry remote data or are counted here, and all if the only right is
// [RemoteWrite], since a mapping would show the bytes. An access that
// must not pass one of those waits for it. For other peers it is a region like any other.
func (d *Domain) AllocRegion(size int, rights Flags) (*Region, error) {
	block, err := allocate(size, rights == RemoteRead|RemoteWrite)
	if err != nil {
		return nil, opError("allocate region", Address{}, err)
	}
	r, err := d.register(memory.Run{Host: block.Mem}, nil, block, rights, nil)
	if err != nil {
		_ = block.Free() // it has not been before
	}
	return r, opError("allocate region", Address{}, err)
}

func (d *Domain) register(mem memory.Run, pieces [][]byte, block *arena.Block, rights Flags, opts *RegionOptions) (*Region, error) {
	if rights&^(RemoteRead|RemoteWrite) != 0 {
		return nil, errno.Invalid.With("want RemoteRead, RemoteWrite or both, not " + rights.String())
	}
	if opts == nil {
		opts = new(RegionOptions)
	}
	r := &Region{d, rma.Region{Mem: mem, Pieces: pieces, Key: opts.Key, Rights: engine.RightsOf(engine.Flags(rights)), Allocated: block != nil}, block}
	if opts.Virtual && len(pieces) > 0 {
		r.region.Base = sys.Address(&pieces[0][0])
	} else if opts.Virtual && mem.Len() > 0 {
		r.region.Base = mem.Addr()
	}
	if err := d.users.add(); err != nil {
		return nil, err
	}
	var err error
	if d.provider.Pin != nil && len(mem.Host) > 0 && rights != 0 {
		err = r.region.Reserve(d.provider.Pin)
	}
	if err == nil {
		err = d.regions.Add(&r.region, opts.HasKey)
	}
	if err != nil {
		r.region.Unpin()
		d.users.done()
		return nil, err
	}
	return r, nil
}

// BindCounter has c count, from now on, the writes and atomic operations that may
// change r. A region can have one counter.
func (r *Region) BindCounter(c *Counter) error {
	err := r.domain.owns(c)
	if err == nil {
		err = r.region.BindCounter(&c.counter)
	}
	return opError("bind", Address{}, err)
}

// Bytes returns the memory of r, or nil if that is a device's or in several buffers. If it is from [Domain.AllocRegion], no operation may be
// using it as a local buffer when r is closed, and any later use of it crashes the program.
func (r *Region) Bytes() []byte { return r.region.Mem.Host }

// Remote returns what a peer needs to access r.
func (r *Region) Remote() RemoteRegion {
	return RemoteRegion{Key: r.region.Key, Addr: r.region.Base, Len: r.region.Len()}
}

// Close fails the accesses to r that are under way, and all later ones. Once it
// returns, nothing writes to the memory and nothing more is read from it. On RDMA it
// waits for at most 10 s for peers to give the device's key back.
func (r *Region) Close() error {
	err := r.region.Close()
	if err == nil && r.block != nil {
		err = r.block.Free()
	}
	return r.domain.release("region", err)
}
