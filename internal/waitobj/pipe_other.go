//go:build !unix

package waitobj

import "github.com/weft-fabric/weft/internal/errno"

type pipe struct{ read int }

func newPipe() (*pipe, error) { return nil, errno.NoSys.With("this system has no wait descriptors") }

func (*pipe) fill()  {}
func (*pipe) drain() {}
func (*pipe) close() {}
