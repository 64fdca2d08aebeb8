package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weft-fabric/weft/cmd/weft/internal/bench"
	"github.com/weft-fabric/weft/cuda"
)

const hostMemory = "host"

var memoryKinds = []string{hostMemory, bench.CUDA}

// parseMemory reads --memory. It returns nothing for the host's.
func parseMemory(text string) (string, error) {
	switch strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "fi_hmem_") {
	case "", hostMemory, "system":
		return "", nil
	case bench.CUDA:
		return bench.CUDA, nil
	}
	return "", fmt.Errorf("unknown kind %q (known: %s)", text, strings.Join(memoryKinds, ", "))
}

// needMemory fails unless this host has the kind of memory that parseMemory has returned.
func needMemory(kind string) error {
	if kind == "" {
		return nil
	}
	_, err := cuda.Devices()
	return blame("memory", causeOf(err))
}

// A memoryLine is what this host has of one kind of memory.
type memoryLine struct {
	Memory  string        `json:"memory"`
	Devices []cuda.Device `json:"devices"`
	Missing string        `json:"missing,omitempty"` // "library", "driver" or "device"
	Reason  string        `json:"reason,omitempty"`
}

func describeCUDA() memoryLine {
	devices, err := cuda.Devices()
	line := memoryLine{Memory: bench.CUDA, Devices: append([]cuda.Device{}, devices...)} // never null
	switch {
	case err == nil:
		return line
	case errors.Is(err, cuda.ErrNoLibrary):
		line.Missing = "library"
	case errors.Is(err, cuda.ErrNoDevice):
		line.Missing = "device"
	default:
		line.Missing = "driver"
	}
	line.Reason = causeOf(err).Error()
	return line
}

func formatMemory(line memoryLine) string {
	if line.Missing != "" {
		return fmt.Sprintf("%s is not available: %s\n", line.Memory, line.Reason)
	}
	var text strings.Builder
	for _, d := range line.Devices {
		fmt.Fprintf(&text, "%s:%d is %s, with %.1f GiB\n", line.Memory, d.Index, d.Name, float64(d.Memory)/(1<<30))
	}
	return text.String()
}

// listDevices is "weft info --memory". It fails if there are none.
func (o *infoCommand) listDevices() error {
	if kind, err := parseMemory(o.memory); err != nil {
		return err
	} else if kind == "" {
		return fmt.Errorf("the host's is on no device; try %s", bench.CUDA)
	}
	line := describeCUDA()
	list(o.console, []memoryLine{line}, formatMemory)
	o.failed = line.Missing != ""
	return nil
}
