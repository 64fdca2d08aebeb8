// Package manual has the tests that hold the README and the pages under docs
// to the code: their Go blocks, links, names and tables.
package manual
