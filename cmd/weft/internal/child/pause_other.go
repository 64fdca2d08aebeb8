//go:build !linux

package child

import "syscall"

func attributes() *syscall.SysProcAttr { return nil }

// Pause declines: here a paused child could outlive its parent.
func (p *Process) Pause() bool { return false }

// Resume has nothing to undo.
func (p *Process) Resume() {}
