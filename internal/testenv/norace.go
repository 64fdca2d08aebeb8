//go:build !race

package testenv

// Race reports that the race detector is on.
const Race = false
