package bench

// ticks reads the processor's counter. Reading the clock instead adds about 2% to the latency on shm.
func ticks() int64
