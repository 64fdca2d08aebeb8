package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

const redrawEvery = 100 * time.Millisecond

// A meter is a line of progress on a terminal. The zero value shows nothing.
type meter struct {
	terminal *os.File
	drawn    time.Time
	width    int // of what is on show
}

// newMeter returns one on w, if that is a terminal.
func newMeter(w io.Writer) *meter {
	if f, ok := w.(*os.File); ok && isTerminal(f) {
		return &meter{terminal: f}
	}
	return new(meter)
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func (m *meter) show(text string) {
	if m.terminal == nil || time.Since(m.drawn) < redrawEvery {
		return
	}
	// A line that wraps could not be drawn over.
	if columns, _, err := term.GetSize(int(m.terminal.Fd())); err == nil && columns > 0 {
		text = text[:min(len(text), columns-1)]
	}
	fmt.Fprintf(m.terminal, "\r%-*s", m.width, text)
	m.drawn, m.width = time.Now(), len(text)
}

// clear makes way for other output.
func (m *meter) clear() {
	if m.width > 0 {
		fmt.Fprint(m.terminal, "\r", strings.Repeat(" ", m.width), "\r")
		m.drawn, m.width = time.Time{}, 0
	}
}
