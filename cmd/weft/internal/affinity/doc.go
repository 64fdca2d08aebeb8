// Package affinity pins the running process to a CPU.
package affinity
