package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
)

// A console is where a run's results go, as text or as JSON, and its progress.
type console struct {
	out   io.Writer
	json  *json.Encoder // nil for text
	meter *meter
	err   error // of the first write to fail
}

func newConsole(stdout, stderr io.Writer, asJSON bool) console {
	c := console{out: stdout, meter: newMeter(stderr)}
	if asJSON {
		c.json = json.NewEncoder(stdout)
	}
	return c
}

// say prints a line, unless the output is JSON.
func (c *console) say(line string) {
	if c.meter.clear(); c.json == nil {
		_, err := fmt.Fprintln(c.out, line)
		c.err = cmp.Or(c.err, err)
	}
}

// emit prints a line, if the output is JSON.
func emit[T caseLine | tally | faultLine | soakLine | pingLine](c *console, line T) {
	if c.json != nil {
		c.err = cmp.Or(c.err, c.json.Encode(line))
	}
}

// verdict returns the command's error.
func (c *console) verdict(failed bool) error {
	if c.err == nil && failed {
		return errReported
	}
	return c.err
}
