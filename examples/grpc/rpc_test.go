package main

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/testenv/expect"
	"github.com/weft-fabric/weft/internal/testenv/versus"
	"github.com/weft-fabric/weft/rpc"
)

// serveEcho serves one method, by package rpc or by gRPC on a network of package net's.
func serveEcho(network, address string) error {
	if network == "rpc" {
		ep, err := weft.Open(address)
		if err != nil {
			return err
		}
		server := rpc.NewServer(ep, nil)
		server.Handle("echo", func(_ context.Context, r *rpc.Request) (rpc.Message, error) { return r.Message, nil })
		fmt.Println(ep.Addr())
		return server.Serve()
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	server.RegisterService(&grpc.ServiceDesc{ServiceName: "Echo", Methods: []grpc.MethodDesc{{
		MethodName: "Echo",
		Handler: func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			value := new(wrapperspb.BytesValue)
			return value, decode(value)
		},
	}}}, nil)
	fmt.Println(listener.Addr())
	return server.Serve(listener)
}

// BenchmarkRPC times package rpc against gRPC: on shm against a Unix socket, and on tcp against a TCP one.
func BenchmarkRPC(b *testing.B) {
	needSHM(b)
	body := make([]byte, 256)
	for _, way := range []struct{ ours, network, theirs, scheme string }{
		{"shm://", "unix", filepath.Join(b.TempDir(), "s"), "unix:"},
		{"tcp://127.0.0.1:0", "tcp", "127.0.0.1:0", ""},
	} {
		ep := expect.Value(weft.Open(way.ours))(b)
		client := rpc.NewClient(ep, expect.Value(ep.Peer(server(b, "echo", "rpc", way.ours)))(b), nil)
		target := way.scheme + server(b, "echo", way.network, way.theirs)
		conn := expect.Value(grpc.NewClient(target, grpc.WithTransportCredentials(insecure.NewCredentials())))(b)
		b.Cleanup(func() { _, _ = ep.Close(), conn.Close() })
		for _, callers := range []int{1, 64} {
			b.Run(fmt.Sprintf("%s,callers=%d", ep.Addr().Provider(), callers), func(b *testing.B) {
				versus.Run(b, callers*calls, together(b, callers, func() error {
					_, err := client.Call(b.Context(), "echo", body)
					return err
				}), together(b, callers, func() error {
					return conn.Invoke(b.Context(), "/Echo/Echo", wrapperspb.Bytes(body), new(wrapperspb.BytesValue))
				}))
			})
		}
	}
}

// together returns a batch in which each of the callers makes its calls.
func together(b *testing.B, callers int, call func() error) func() {
	return func() {
		var group sync.WaitGroup
		defer group.Wait()
		for range callers {
			group.Go(func() {
				for range calls {
					if err := call(); err != nil {
						b.Error(err)
						return
					}
				}
			})
		}
	}
}
