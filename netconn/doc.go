// Package netconn runs byte streams over Weft. [Listen] and [Dial] return a
// [net.Listener] and a [net.Conn], so that net/http, gRPC and the like use shared
// memory, or any other reliable provider, by a change to those two calls:
//
//	listener, err := netconn.Listen("shm://api")
//	go http.Serve(listener, handler)
//
//	conn, err := netconn.Dial(ctx, "shm://api")
//
// Addresses are those of [weft.ParseAddress]. Both sides must use this package:
// a plain socket cannot talk to it, not even on the tcp provider.
//
// Every error but [io.EOF] is a [*net.OpError]. It matches what one of a TCP
// connection would, such as [net.ErrClosed], [os.ErrDeadlineExceeded] or
// [syscall.ECONNRESET], and also the [weft.Errno] behind it if there is one.
package netconn
