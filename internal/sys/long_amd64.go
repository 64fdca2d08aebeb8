//go:build !race

package sys

import "golang.org/x/sys/cpu"

// minLong is the length from which the start of a string move pays.
const minLong = 8 << 10

// CopyLong is copy from memory that another core or a device has written. A string move is a fifth faster at
// that on Zen 5, where the runtime uses a loop. VBMI2 stands for Zen 4, Ice Lake or later, on which one starts quickly.
func CopyLong(dst, src []byte) int {
	const line, page = 64, 4096
	n := min(len(dst), len(src))
	if n < minLong || !cpu.X86.HasERMS || !cpu.X86.HasAVX512VBMI2 {
		return copy(dst, src)
	}
	// A string move goes only forward, and crawls on some processors if dst is 1 to 63 bytes further into its page than src.
	if lead := Address(&dst[0]) - Address(&src[0]); lead < uint64(n) || (lead-1)%page < line-1 {
		return copy(dst, src)
	}
	moveString(&dst[0], &src[0], n)
	return n
}

//go:noescape
func moveString(dst, src *byte, n int)
