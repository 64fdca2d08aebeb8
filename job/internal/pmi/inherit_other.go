//go:build !unix

package pmi

import (
	"errors"
	"net"
)

// Inherit fails, since this system passes no descriptors by number.
func Inherit(int) (net.Conn, error) { return nil, errors.ErrUnsupported }
