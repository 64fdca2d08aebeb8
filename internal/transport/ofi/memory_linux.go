//go:build amd64 || arm64

package ofi

import (
	"github.com/weft-fabric/weft/internal/random"
	"github.com/weft-fabric/weft/internal/sys"
)

// mapMemory returns pages that cost nothing until they are used, and that the collector does not count. They
// lie at a random address, since some providers open all that is registered to whoever names its address and key.
func mapMemory(size int) ([]byte, error) {
	const from, span = 1 << 46, 3 << 44 // between the race detector's memory and the libraries
	return sys.MapPrivate(uintptr(from+random.Uint64()%span), size)
}

func unmapMemory(b []byte) { sys.UnmapPrivate(b) }
