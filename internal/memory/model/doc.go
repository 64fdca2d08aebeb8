// Package model is device memory without a device, for tests. Its addresses fault when the processor
// touches them, and a copy happens as late as its queue allows.
package model
