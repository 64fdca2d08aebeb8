// Cache is a server on package rpc, and a client that checks it. Short values travel in the calls.
// Long ones are read straight from a region that the server keeps for each client.
//
//	cache serve tcp://127.0.0.1:7000 &
//	cache load tcp://127.0.0.1:7000
//
// Both run until they are interrupted. The server then drains, and says what it still holds.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	commands := map[string]func(ctx context.Context, address string) error{"serve": serve, "load": load}
	if len(os.Args) != 3 || commands[os.Args[1]] == nil {
		log.Fatal("usage: cache serve|load ADDRESS")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := commands[os.Args[1]](ctx, os.Args[2])
	if stop(); err != nil {
		log.Fatal(err)
	}
}
