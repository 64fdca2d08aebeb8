// Package driver implements package memory with CUDA's driver. It loads
// libcuda.so.1 on first use and needs no cgo.
package driver
