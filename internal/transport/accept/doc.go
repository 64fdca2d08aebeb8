// Package accept takes connections from a listening socket on a loop.
package accept
