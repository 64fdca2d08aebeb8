//go:build !amd64 || race

package sys

// CopyLong is copy here, which the race detector sees.
func CopyLong(dst, src []byte) int { return copy(dst, src) }
