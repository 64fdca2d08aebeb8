// Package torchstore is a client of the key-value store that torchrun keeps at
// MASTER_PORT, in the protocol of PyTorch 2.2 and later.
//
// A request is a byte that names it, and its arguments. Numbers are in the
// host's byte order, and a string is its length in 64 bits and then its bytes.
package torchstore

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
)

// The requests.
const (
	validate = 0 // comes first, with magic
	set      = 1
	get      = 3 // only for a key that exists
	check    = 5 // takes a list of keys, and answers 0 if all exist
)

const (
	magic    = 0x3c85f7ce
	maxValue = 4 << 10
)

// ErrNoKey is the error for a key that has not been set.
var ErrNoKey = errors.New("not in the store")

var order = binary.NativeEndian

func appendString(b []byte, s string) []byte {
	return append(order.AppendUint64(b, uint64(len(s))), s...)
}

// Set stores a value in the store at address.
func Set(ctx context.Context, address, key, value string) error {
	// The request has no answer, so reading it back shows that it was taken.
	_, err := visit(ctx, address, appendString(appendString([]byte{set}, key), value), key)
	return err
}

// Get returns a value from the store at address.
func Get(ctx context.Context, address, key string) (string, error) {
	return visit(ctx, address, nil, key)
}

// visit connects, makes the request, and fetches a key.
func visit(ctx context.Context, address string, request []byte, key string) (string, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	return fetch(conn, append(order.AppendUint32([]byte{validate}, magic), request...), key)
}

func fetch(conn io.ReadWriter, before []byte, key string) (string, error) {
	var absent uint8
	if _, err := conn.Write(appendString(order.AppendUint64(append(before, check), 1), key)); err != nil {
		return "", err
	}
	if err := binary.Read(conn, order, &absent); err != nil {
		return "", fmt.Errorf("no answer, as from a PyTorch older than 2.2: %w", err)
	} else if absent != 0 {
		return "", ErrNoKey
	}
	var n uint64
	if _, err := conn.Write(appendString([]byte{get}, key)); err != nil {
		return "", err
	}
	if err := binary.Read(conn, order, &n); err != nil {
		return "", err
	} else if n > maxValue {
		return "", fmt.Errorf("a value of %d bytes", n)
	}
	value := make([]byte, n)
	_, err := io.ReadFull(conn, value)
	return string(value), err
}
