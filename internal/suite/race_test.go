//go:build race

package suite

// raceDetector says that heavy tests are to do less, and that allocations cannot
// be counted: it makes pools drop items.
const raceDetector = true
