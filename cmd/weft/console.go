package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/cmd/weft/internal/bench"
)

const redrawEvery = 100 * time.Millisecond

// A console is where a command's results go, as text or as JSON, and its line of progress.
type console struct {
	stdout, stderr io.Writer
	json           bool
	headed         bool // a table has begun

	// Either of these fails the command.
	failed bool  // the output has said why
	err    error // of the first write to fail

	drawn time.Time // when the line of progress was
	width int       // of what is on show
}

// say prints a line, unless the output is JSON.
func (c *console) say(format string, args ...any) {
	if c.clear(); !c.json {
		_, err := fmt.Fprintf(c.stdout, format+"\n", args...)
		c.err = cmp.Or(c.err, err)
	}
}

// row says a row of a table, and before the first the heading.
func (c *console) row(heading, row string) {
	if !c.headed {
		row, c.headed = heading+"\n"+row, true
	}
	c.say("%s", row)
}

// emit prints a line, if the output is JSON.
func emit[T caseLine | tally | faultLine | soakLine | pingLine | bench.Result | bench.AllreduceResult | build](c *console, line T) {
	if c.json {
		if _, shared := terminal(c.stdout); shared {
			c.clear()
		}
		c.err = cmp.Or(c.err, json.NewEncoder(c.stdout).Encode(line))
	}
}

// list prints items as a JSON array, or else each as format gives it.
func list[T weft.Info | weft.Setting | memoryLine | string](c *console, items []T, format func(T) string) {
	if c.json {
		enc := json.NewEncoder(c.stdout)
		enc.SetIndent("", "  ")
		c.err = cmp.Or(c.err, enc.Encode(items))
		return
	}
	for _, item := range items {
		_, err := io.WriteString(c.stdout, format(item))
		c.err = cmp.Or(c.err, err)
	}
}

func (c *console) complain(err error) {
	c.clear()
	fmt.Fprintln(c.stderr, "weft:", explain(err))
}

// progress draws its line on standard error, if that is a terminal.
func (c *console) progress(format string, args ...any) {
	if time.Since(c.drawn) < redrawEvery {
		return
	}
	c.drawn = time.Now()
	if columns, ok := terminal(c.stderr); ok {
		// A line that wraps could not be drawn over.
		text := fmt.Sprintf("%.*s", cmp.Or(columns, math.MaxInt16)-1, fmt.Sprintf(format, args...))
		fmt.Fprintf(c.stderr, "\r%-*s", c.width, text)
		c.width = len(text)
	}
}

// clear makes way for other output.
func (c *console) clear() {
	if c.width > 0 {
		fmt.Fprintf(c.stderr, "\r%*s\r", c.width, "")
		c.drawn, c.width = time.Time{}, 0
	}
}

// terminal reports whether w is one, and its width or 0.
func terminal(w io.Writer) (columns int, ok bool) {
	if f, ok := w.(*os.File); ok {
		columns, _, err := term.GetSize(int(f.Fd()))
		return columns, err == nil
	}
	return 0, false
}
