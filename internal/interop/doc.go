// Package interop holds the tests of Weft against C libfabric's tcp provider.
//
// Most use a scripted peer, which speaks C's protocol with an encoder of its
// own and does on demand what the real library does only by chance. The rest
// drive the real library through testdata/peer.c, in a network namespace. They
// need gcc, libfabric's headers, and WEFT_TEST_LIBFABRIC set to the directory
// that holds libfabric.so.1 of release 2.6.0.
package interop
