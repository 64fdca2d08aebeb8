// Package gputest tests device memory through the public API: on CUDA's driver or its stand-in,
// and on the model where a test needs to count the driver's calls or to have one fail.
package gputest
