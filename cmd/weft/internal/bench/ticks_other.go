//go:build !amd64

package bench

func ticks() int64 { return int64(now()) }
