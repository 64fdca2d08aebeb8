//go:build race

package testenv

// Race reports that the race detector is on. Heavy tests then do less, and
// allocations cannot be counted, since it makes pools drop items.
const Race = true
