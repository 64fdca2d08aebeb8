// Package suite tests the behaviour of every provider through the public API.
// It has only tests. A provider joins by a line in the table of fabrics.
// Those whose names start with TestFault show the promises under faults and overload.
package suite
