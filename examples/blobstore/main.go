// Blobstore keeps blobs in a server's memory. Requests and replies are small
// messages. The payloads are not: a client opens its buffer as a region, and the
// server reads or writes that when it is ready. So the server never holds a payload
// that it has not asked for, and exposes none of its own memory.
//
//	blobstore serve 127.0.0.1:7000 &
//	blobstore put 127.0.0.1:7000 KEY <file
//	blobstore get 127.0.0.1:7000 KEY >copy
//	blobstore load 127.0.0.1:7000    # many callers at once, who check what they get
package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"sync"
)

var errUsage = errors.New("usage: blobstore serve|load ADDRESS, or blobstore put|get ADDRESS KEY")

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	if len(args) < 2 {
		return errUsage
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	command, address, keys := args[0], args[1], args[2:]
	if command == "serve" && len(keys) == 0 {
		return serve(ctx, address)
	}
	c, err := dial(address)
	if err != nil {
		return err
	}
	defer c.ep.Close()
	switch {
	case command == "put" && len(keys) == 1:
		blob, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		return c.put(ctx, keys[0], blob)
	case command == "get" && len(keys) == 1:
		blob, err := c.get(ctx, keys[0], nil)
		if err == nil {
			_, err = os.Stdout.Write(blob)
		}
		return err
	case command == "load" && len(keys) == 0:
		return load(ctx, c)
	}
	return errUsage
}

// load has many goroutines store and fetch blobs of growing size through c.
func load(ctx context.Context, c *client) error {
	errs := make([]error, 16)
	var callers sync.WaitGroup
	for i := range errs {
		callers.Go(func() {
			key := rand.Text()
			for size := 1 + i; size < 512<<10 && errs[i] == nil; size *= 4 {
				errs[i] = roundTrip(ctx, c, key, size)
			}
		})
	}
	callers.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	fmt.Println(c.lastID.Load(), "requests, and every blob intact")
	return nil
}

func roundTrip(ctx context.Context, c *client, key string, size int) error {
	blob := make([]byte, size)
	_, _ = rand.Read(blob) // never fails
	if err := c.put(ctx, key, blob); err != nil {
		return err
	}
	got, err := c.get(ctx, key, make([]byte, size))
	if err == nil && !bytes.Equal(got, blob) {
		err = fmt.Errorf("blob %s has changed", key)
	}
	return err
}
