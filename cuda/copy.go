package cuda

import (
	"cmp"
	"fmt"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/errno"
)

// CopyToDevice copies src to dst, which has the same length. Once it returns, the next
// kernel sees the bytes. Like the other copies, it waits for no stream of the program's.
func CopyToDevice(dst weft.DeviceBuffer, src []byte) (err error) {
	defer func() { err = failure("copy", err) }()
	if err := sameLength(dst.Len(), len(src)); err != nil || len(src) == 0 {
		return err
	}
	d, err := deviceOf(dst)
	if err != nil {
		return err
	}
	return d.Write(dst.Addr(), src)
}

// CopyToHost copies src to dst, which has the same length, and returns when that is done.
func CopyToHost(dst []byte, src weft.DeviceBuffer) (err error) {
	defer func() { err = failure("copy", err) }()
	if err := sameLength(len(dst), src.Len()); err != nil || len(dst) == 0 {
		return err
	}
	d, err := deviceOf(src)
	if err != nil {
		return err
	}
	return d.Read(dst, src.Addr())
}

// Copy copies src to dst, on one device or two, and returns when that is done.
// They have the same length and do not overlap.
func Copy(dst, src weft.DeviceBuffer) (err error) {
	defer func() { err = failure("copy", err) }()
	if err := sameLength(dst.Len(), src.Len()); err != nil || src.Len() == 0 {
		return err
	}
	d, dstErr := deviceOf(dst)
	_, srcErr := deviceOf(src)
	if err := cmp.Or(dstErr, srcErr); err != nil {
		return err
	}
	if max(dst.Addr(), src.Addr())-min(dst.Addr(), src.Addr()) < uintptr(src.Len()) {
		return errno.Invalid.With(fmt.Sprintf("%v overlap %v", dst, src))
	}
	return d.Copy(dst.Addr(), src.Addr(), src.Len())
}

func sameLength(dst, src int) error {
	if dst != src {
		return errno.Invalid.With(fmt.Sprintf("cannot copy %d bytes to a buffer of %d", src, dst))
	}
	return nil
}
