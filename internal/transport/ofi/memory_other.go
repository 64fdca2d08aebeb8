//go:build !linux || !(amd64 || arm64)

package ofi

func mapMemory(size int) ([]byte, error) { return make([]byte, size), nil }
func unmapMemory([]byte)                 {}
