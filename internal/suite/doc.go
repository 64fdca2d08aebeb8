// Package suite tests the behaviour of every provider through the public API.
// It has only tests. A provider joins by a line in the table of fabrics.
package suite
