// Package compare holds the benchmarks of Weft against libfabric and UCX.
// .ci/compare installs those and runs them.
package compare
