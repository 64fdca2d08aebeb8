package errno

import (
	"io"
	"io/fs"
	"syscall"
)

type translation struct {
	err  error
	code Code
}

// system maps the operating system's errors to codes.
var system = append([]translation{
	{io.EOF, ConnReset},
	{fs.ErrPermission, Access},
	{fs.ErrNotExist, NoEntry},
	{syscall.EADDRINUSE, AddrInUse},
	{syscall.EADDRNOTAVAIL, AddrNotAvail},
	{syscall.EAFNOSUPPORT, AddrNotAvail},
	{syscall.ECONNABORTED, ConnReset},
	{syscall.ECONNREFUSED, ConnRefused},
	{syscall.ECONNRESET, ConnReset},
	{syscall.EHOSTUNREACH, Unreachable},
	{syscall.EINVAL, Invalid},
	{syscall.EMFILE, TooManyFiles},
	{syscall.ENETUNREACH, Unreachable},
	{syscall.ENFILE, TooManyFiles},
	{syscall.ENOBUFS, NoMemory},
	{syscall.ENOMEM, NoMemory},
	{syscall.EPIPE, ConnReset},
	{syscall.ETIMEDOUT, TimedOut},
}, native...)
