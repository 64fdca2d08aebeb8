//go:build race

package suite

// raceDetector says that allocations cannot be counted: it makes pools drop items.
const raceDetector = true
