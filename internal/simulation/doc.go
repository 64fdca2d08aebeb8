// Package simulation runs the engine through random schedules of operations and
// faults on the sim transport, and checks what the user is promised. It has only
// tests. A schedule follows from its seed, so a failure replays exactly:
//
//	go test ./internal/simulation -run Schedules -seed 1 -seeds 1000000 -timeout 0
//	go test ./internal/simulation -run Schedules -seed 4711 -seeds 1 -events
package simulation
