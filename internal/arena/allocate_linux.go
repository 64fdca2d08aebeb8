package arena

import "github.com/weft-fabric/weft/internal/sys"

func allocate(size int) (fd int, mem []byte, err error) { return sys.NewShared(size, false) }

func free(fd int, mem []byte) {
	sys.Unmap(mem)
	sys.Close(fd)
}
