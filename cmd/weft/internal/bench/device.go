package bench

import (
	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cuda"
)

// CUDA is the Memory of a run on each side's first GPU.
const CUDA = "cuda"

// A twin is a buffer on the device, and its copy on the host, which is what passes fill and verify.
type twin struct {
	host   []byte
	device weft.DeviceBuffer
}

// place moves op's buffer to the device, if the run is on one.
func (l *link) place(op *weft.Op) {
	if l.Memory == "" || len(op.Buf) == 0 || l.err != nil {
		return
	}
	if op.Device, l.err = cuda.Alloc(0, len(op.Buf)); l.err == nil {
		l.twins, op.Buf = append(l.twins, twin{op.Buf, op.Device}), nil
	}
}

func (l *link) upload() {
	for i := 0; i < len(l.twins) && l.err == nil; i++ {
		l.err = cuda.CopyToDevice(l.twins[i].device, l.twins[i].host)
	}
}

func (l *link) download() {
	for i := 0; i < len(l.twins) && l.err == nil; i++ {
		l.err = cuda.CopyToHost(l.twins[i].host, l.twins[i].device)
	}
}

func (l *link) freeTwins() {
	for _, t := range l.twins {
		_ = cuda.Free(t.device) // every result is in, and checked
	}
}

// devicePath returns the path to the other side, if the run is on a device.
func (l *link) devicePath() (path weft.Path) {
	if l.Memory != "" {
		path, _ = l.ep.Path(l.routes[0].peer) // a lost peer shows elsewhere
	}
	return path
}

// slowerPath returns the client's path, unless only the server has moved device memory or has staged it.
func slowerPath(ours, theirs weft.Path) weft.Path {
	if ours.Device == "" || ours.Staged == "" && theirs.Staged != "" {
		ours.Device, ours.Staged = theirs.Device, theirs.Staged
	}
	return ours
}
