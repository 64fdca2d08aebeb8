package pingpong

import (
	"fmt"
	"strconv"
	"time"
)

// Scripts read these columns, so they are fi_pingpong's to the space.
const heading = "bytes   #sent   #ack     total       time     MB/sec    usec/xfer   Mxfers/sec\n"

// A row is the outcome at one size.
type row struct {
	size, sent, acked int
	elapsed           time.Duration
}

func (r row) String() string {
	ack := "=" + formatCount(r.acked)
	switch {
	case r.acked < r.sent:
		ack = "+" + formatCount(r.sent-r.acked)
	case r.acked > r.sent:
		ack = "-" + formatCount(r.acked-r.sent)
	}
	transfers := 2 * int64(r.sent)
	total := transfers * int64(r.size)
	usec := float64(max(r.elapsed, 1)) / float64(time.Microsecond)
	return fmt.Sprintf("%-8s%-8s%-9s%-8s%8.2fs%10.2f%11.2f%11.2f\n",
		formatBytes(int64(r.size)), formatCount(r.sent), ack, formatBytes(total),
		r.elapsed.Seconds(), float64(total)/usec, usec/float64(transfers), float64(transfers)/usec)
}

// formatBytes truncates n to two digits at least, in powers of 1024.
func formatBytes(n int64) string {
	unit, suffix := int64(1), ""
	for _, larger := range []string{"k", "m", "g"} {
		if n >= unit*1024 {
			unit, suffix = unit*1024, larger
		}
	}
	if whole, tenths := n/unit, n%unit*10/unit; whole < 10 && tenths != 0 {
		return fmt.Sprintf("%d.%d%s", whole, tenths, suffix)
	}
	return strconv.FormatInt(n/unit, 10) + suffix
}

// formatCount truncates n to a power of 1000.
func formatCount(n int) string {
	suffix := ""
	for _, larger := range []string{"k", "m", "b"} {
		if n >= 1000 {
			n, suffix = n/1000, larger
		}
	}
	return strconv.Itoa(n) + suffix
}
