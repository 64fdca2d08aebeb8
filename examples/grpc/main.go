// Grpc runs gRPC's health service over shared memory. Only the listener and the
// dialer differ from a program that uses TCP.
//
//	go run . serve shm://health &
//	go run . check shm://health
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/weft-fabric/weft/netconn"
)

func main() {
	commands := map[string]func(address string) error{"serve": listen, "check": check}
	if len(os.Args) != 3 || commands[os.Args[1]] == nil {
		log.Fatal("usage: grpc serve|check ADDRESS")
	}
	if err := commands[os.Args[1]](os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func listen(address string) error {
	listener, err := netconn.Listen(address) // in place of net.Listen
	if err != nil {
		return err
	}
	return serve(listener)
}

func serve(listener net.Listener) error {
	server := grpc.NewServer()
	healthpb.RegisterHealthServer(server, health.NewServer())
	fmt.Println("serving at", listener.Addr())
	return server.Serve(listener)
}

func dial(address string) (*grpc.ClientConn, error) {
	// With passthrough, gRPC hands the address to the dialer as it is.
	return grpc.NewClient("passthrough:///"+address,
		grpc.WithContextDialer(netconn.Dial),
		grpc.WithTransportCredentials(insecure.NewCredentials()))
}

func check(address string) error {
	conn, err := dial(address)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	reply, err := healthpb.NewHealthClient(conn).Check(ctx, &healthpb.HealthCheckRequest{})
	if err != nil {
		return err
	}
	fmt.Println(reply.GetStatus())
	return nil
}
