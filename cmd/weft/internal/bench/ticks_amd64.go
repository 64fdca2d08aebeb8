package bench

// ticks reads the processor's counter. The clock takes a sixth of a round trip on shm, and so would lengthen what it times.
func ticks() int64
