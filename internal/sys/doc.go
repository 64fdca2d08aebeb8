// Package sys fences in Weft's use of package unsafe: system calls that never
// block, made without telling the scheduler, and views of shared memory.
package sys
