//go:build !linux || !(amd64 || arm64) || portable

package ccall
