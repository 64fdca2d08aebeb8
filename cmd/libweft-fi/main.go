package main

import (
	"fmt"
	"os"
)

// main runs only if the package was built as a program.
func main() {
	fmt.Fprintln(os.Stderr, "libweft-fi is a library for libfabric to load. Build it with:\n\n"+
		"\tgo build -buildmode=c-shared -tags libfabric -o libweft-fi.so ./cmd/libweft-fi")
	os.Exit(2)
}
