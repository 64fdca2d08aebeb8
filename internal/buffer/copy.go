package buffer

// IsWords reports whether CopyWords can copy n bytes.
func IsWords(n int) bool { return n >= 8 && n <= 16 }

// CopyWords is copy without the call, for slices of one length.
func CopyWords(dst, src []byte) {
	*(*[8]byte)(dst) = [8]byte(src)
	if n := len(src); n > 8 {
		*(*[8]byte)(dst[n-8:]) = [8]byte(src[n-8:])
	}
}
