package main

import "github.com/weft-fabric/weft"

// Requests and replies are JSON. Every request has one tag, and its reply the tag
// that the request names, which takes it straight to the goroutine that waits.
const (
	requestTag = 0
	maxMessage = 4096
)

type request struct {
	ReplyTag uint64
	Put      bool
	Key      string
	Buffer   weft.RemoteRegion // the blob, or the room for it
}

type reply struct {
	Size  int // of the blob; a get whose buffer is shorter has moved nothing
	Error string
}
