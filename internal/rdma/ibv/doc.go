// Package ibv implements package rdma with libibverbs and librdmacm. It loads them
// at run time and needs no cgo.
package ibv
