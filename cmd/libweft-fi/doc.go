// Libweft-fi is Weft as a provider for C libfabric, which loads it from
// FI_PROVIDER_PATH. It needs cgo and libfabric's headers, so it is built only
// on request:
//
//	go build -buildmode=c-shared -tags libfabric -o libweft-fi.so ./cmd/libweft-fi
//
// The C files hold libfabric's tables of functions. Each function keeps a forked
// child out of Go, brings its arguments into one shape, and calls an exported Go
// function, which translates them for package weft.
//
// In an MPI job an RDM endpoint has a ticket, which travels in its address, so that
// it admits only those to whom the MPI library has given that.
//
// An object lives in C memory, with the address of its Go half, which C only hands
// back. The caller's contexts cross as integers, since they need not be valid pointers.
package main
