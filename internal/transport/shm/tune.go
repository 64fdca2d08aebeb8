package shm

import (
	"os"
	"strconv"
)

func tune(n string, d int) int {
	if v, err := strconv.Atoi(os.Getenv(n)); err == nil {
		return v
	}
	return d
}

var tuneAhead, tuneTail, tuneAwait = tune("AHEAD", 256), tune("TAIL", 1) == 1, tune("AWAIT", 0)
