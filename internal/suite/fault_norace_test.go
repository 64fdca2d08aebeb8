//go:build !race && unix

package suite

// faultRace says that the race detector is on, and heavy tests are to do less.
const faultRace = false
