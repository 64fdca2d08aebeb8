package errno

import "golang.org/x/sys/windows"

// native holds Winsock's errors, which package syscall's E* names do not match.
var native = []translation{
	{windows.WSAEADDRINUSE, AddrInUse},
	{windows.WSAEADDRNOTAVAIL, AddrNotAvail},
	{windows.WSAECONNABORTED, ConnReset},
	{windows.WSAECONNREFUSED, ConnRefused},
	{windows.WSAECONNRESET, ConnReset},
	{windows.WSAEHOSTUNREACH, Unreachable},
	{windows.WSAENETUNREACH, Unreachable},
	{windows.WSAETIMEDOUT, TimedOut},
}
