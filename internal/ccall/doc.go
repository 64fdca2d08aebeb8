// Package ccall loads C libraries, and calls the functions of a data path. It enters C as purego does, but passes only
// six words, which takes a message over libfabric's tcp 0.2 µs less.
package ccall
