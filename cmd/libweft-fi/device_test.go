package main

import (
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/cuda/standin"
)

// withDriver adds CUDA's stand-in, and keeps the libraries that s has chosen.
func (s settings) withDriver(t *testing.T) settings {
	const name = "LD_LIBRARY_PATH="
	var all settings
	var path []string
	for _, setting := range s.with(standin.Env(t)...) {
		if dirs, ok := strings.CutPrefix(setting, name); ok {
			path = append(path, dirs)
		} else {
			all = append(all, setting)
		}
	}
	return all.with(name + strings.Join(path, ":"))
}

func TestDeviceMemory(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/device.c")
	onEachTransport(t, func(t *testing.T, s settings) { s.withDriver(t).pass(t, program) })
	standin.Only(t)
	for _, setting := range []string{"WEFT_STANDIN_LACKS=device", "FI_HMEM_DISABLE_P2P=1"} {
		t.Run(setting, func(t *testing.T) { settings{}.withDriver(t).with(setting).pass(t, program, "absent") })
	}
}
