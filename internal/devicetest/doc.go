// Package devicetest tests the engine on an RDMA device, through the public API.
//
// It uses the in-memory model. With WEFT_TEST_RDMA=1 it uses this host's first
// device instead, under a limit of 8 MiB on locked memory, and leaves out the tests
// named TestModel.
package devicetest
