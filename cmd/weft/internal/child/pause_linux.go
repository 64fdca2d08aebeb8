package child

import "syscall"

// attributes see to it that a paused child, too, notices its parent's death.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGCONT} }

// Pause holds p still until Resume, and reports whether it could.
func (p *Process) Pause() bool { return p.cmd.Process.Signal(syscall.SIGSTOP) == nil }

// Resume lets p go on, unless it has ended.
func (p *Process) Resume() { _ = p.cmd.Process.Signal(syscall.SIGCONT) }
