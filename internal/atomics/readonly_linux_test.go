package atomics

import (
	"bytes"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/sys"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestReadWritesNothing(t *testing.T) {
	page := expect.Value(unix.Mmap(-1, 0, 64, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS))(t)
	defer sys.Unmap(page)
	copy(page, bytes.Repeat([]byte{0xff}, len(page))) // as a float, a NaN, which is unequal to itself
	expect.OK(t, unix.Mprotect(page, unix.PROT_READ))
	eachPlacement(t, func(t *testing.T, typ Type, offset int) {
		target, old := page[offset:][:32], make([]byte, 32)
		if Apply(Read, typ, target, nil, nil, old, !typ.IsWide()); !bytes.Equal(old, target) {
			t.Errorf("read %x", old)
		}
	})
}
