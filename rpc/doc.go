// Package rpc makes calls to named methods over an RDM endpoint, with bytes in and out.
//
//	server := rpc.NewServer(ep, nil)
//	server.Handle("get", get)
//	go server.Serve()
//
//	client := rpc.NewClient(ep, peer, nil)
//	value, err := client.Call(ctx, "get", key)
//
// Requests and replies have any size, and can carry regions for the other side to read or write.
// A handler's context has the deadline of its call, and ends if the caller gives up or goes away.
// A call is never repeated. If it fails, its [*Error] says whether the handler may have run.
//
// An endpoint can have one server and any number of clients, and other messages beside theirs. The
// package takes the tags whose highest byte is 0xfe.
package rpc
