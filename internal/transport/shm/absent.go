//go:build !linux || portable

package shm

import "github.com/weft-fabric/weft/internal/transport"

// Opener returns nil: this system has no such transport.
func Opener() transport.Opener { return nil }
