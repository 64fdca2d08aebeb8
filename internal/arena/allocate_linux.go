package arena

import "github.com/weft-fabric/weft/internal/sys"

func allocate(size int, writable bool) (fd int, mem []byte, err error) {
	return sys.NewShared(size, writable)
}

func free(fd int, mem []byte) {
	sys.Unmap(mem)
	sys.Close(fd)
}
