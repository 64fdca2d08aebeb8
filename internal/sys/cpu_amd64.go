package sys

// PrefetchWrite starts claiming the cache lines of b, which starts on one and is not empty, for this core.
//
//go:noescape
func PrefetchWrite(b []byte)

// Prefetch starts fetching the cache lines of b.
//
//go:noescape
func Prefetch(b []byte)

// PrefetchFirsts starts fetching the first line of each piece. Only prefetches that are so close together overlap their page walks.
//
//go:noescape
func PrefetchFirsts(pieces [][]byte)

// Pause takes some tens of nanoseconds, between the looks of a spin.
func Pause()

// Delay returns zero, which the processor knows only after about so many cycles. A load whose address
// depends on it waits that long, while other work goes ahead. An empty loop would not hold
// a load back reliably, since how far the processor runs ahead of one depends on where the code lies.
func Delay(cycles int) uint32

// Stream is copy to a place of the same length by stores that go past the caches. They
// are ordered before any that follow.
func Stream(dst, src []byte) {
	const line, page = 64, 4096
	if len(dst) < 2*line {
		copy(dst, src)
		return
	}
	start := int(-Address(&dst[0]) % line)
	lines := (len(dst) - start) / line
	end := start + lines*line
	copy(dst[:start], src)
	copy(dst[end:], src[end:])
	// A load waits for a recent store at the same place in another page, so the stores must not lead.
	if (Address(&dst[0])-Address(&src[0]))%page < page/2 {
		streamLines(&dst[end-line], &src[end-line], lines, -line)
	} else {
		streamLines(&dst[start], &src[start], lines, line)
	}
}

//go:noescape
func streamLines(dst, src *byte, lines, step int)

// CopyFour makes four copies between places that do not overlap, a line of each in turn. A processor's
// prefetcher starts slowly on each page, and can follow several at once.
func CopyFour(dst, src *[4][]byte) {
	n := len(src[0])
	for i := range src {
		n = min(n, len(dst[i]), len(src[i]))
	}
	if n &^= 63; n > 0 {
		copyLines(dst, src, n)
	}
	for i := range src {
		copy(dst[i][n:], src[i][n:])
	}
}

//go:noescape
func copyLines(dst, src *[4][]byte, n int)
