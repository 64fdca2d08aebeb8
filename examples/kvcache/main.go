// Kvcache moves a paged KV cache from a prefill process to a decode process, as disaggregated
// inference does. Decode asks for a request, and prefill leases it the pages that it has computed.
// Decode reads those into pages of its own with one transfer, whose notification ends the lease.
//
//	kvcache prefill 127.0.0.1:7000 &
//	kvcache decode 127.0.0.1:7001 127.0.0.1:7000 10000 journal
//
// That decodes and checks requests 0 to 9999, except those that the journal file has already. Either
// process can be killed and started again. Prefill runs until it is interrupted.
//
// Decode reads, and nobody writes to a peer: a writer that was stopped halfway could
// wake up and write to pages that belong to another request by then.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"strconv"
	"syscall"
)

var errUsage = errors.New("usage: kvcache prefill ADDRESS, or kvcache decode ADDRESS PREFILL COUNT JOURNAL")

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	switch {
	case len(args) == 2 && args[0] == "prefill":
		return prefill(ctx, args[1])
	case len(args) == 5 && args[0] == "decode":
		if count, err := strconv.Atoi(args[3]); err == nil {
			return decode(ctx, args[1], args[2], count, args[4])
		}
	}
	return errUsage
}
