package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/weft-fabric/weft"
)

const (
	workers = 32 // further requests wait in the endpoint, and then at their clients
	maxBlob = 64 << 20
	// patience keeps a slow client from holding a worker for good.
	patience = 10 * time.Second
)

type server struct {
	ep *weft.Endpoint

	mu    sync.Mutex
	blobs map[string][]byte // replaced, never changed
}

func serve(ctx context.Context, address string) error {
	ep, err := weft.Open(address)
	if err != nil {
		return err
	}
	fmt.Println("serving at", ep.Addr())
	s := &server{ep: ep, blobs: map[string][]byte{}}
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for buf := make([]byte, maxMessage); ctx.Err() == nil; {
				if err := s.serveOne(ctx, buf); err != nil && ctx.Err() == nil {
					log.Print(err) // one client's failure is its own
				}
			}
		})
	}
	group.Wait()
	return ep.Close()
}

func (s *server) serveOne(ctx context.Context, buf []byte) error {
	msg, err := s.ep.Recv(ctx, weft.AnyPeer, requestTag, buf)
	if err != nil {
		return err
	}
	var req request
	if err := json.Unmarshal(msg.Buf, &req); err != nil {
		return err
	}
	handle := s.get
	if req.Put {
		handle = s.put
	}
	var rep reply
	transfer, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if rep.Size, err = handle(transfer, msg.From, req); err != nil {
		rep.Error = err.Error()
	}
	text, err := json.Marshal(rep)
	if err != nil {
		return err
	}
	// A write returns once its bytes are in place, so the reply cannot overtake them.
	answer, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return s.ep.Send(answer, msg.From, req.ReplyTag, text)
}

func (s *server) put(ctx context.Context, client weft.Peer, req request) (int, error) {
	if req.Buffer.Len < 0 || req.Buffer.Len > maxBlob {
		return 0, fmt.Errorf("a blob has at most %d bytes", maxBlob)
	}
	blob := make([]byte, req.Buffer.Len)
	if err := s.ep.Read(ctx, client, req.Buffer, 0, blob); err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blobs[req.Key] = blob
	return len(blob), nil
}

func (s *server) get(ctx context.Context, client weft.Peer, req request) (int, error) {
	s.mu.Lock()
	blob, ok := s.blobs[req.Key]
	s.mu.Unlock()
	switch {
	case !ok:
		return 0, errors.New("no such blob")
	case len(blob) > req.Buffer.Len:
		return len(blob), nil
	}
	return len(blob), s.ep.Write(ctx, client, req.Buffer, 0, blob)
}
