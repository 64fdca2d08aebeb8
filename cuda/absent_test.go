//go:build !linux || !(amd64 || arm64) || portable

package cuda_test

import (
	"testing"

	"github.com/weft-fabric/weft/cuda"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/testenv/expect"
)

func TestThisSystemIsNotSupported(t *testing.T) {
	_, err := cuda.Devices()
	expect.Error(t, err, cuda.ErrNoLibrary)
	expect.Error(t, err, errno.NoSys)
}
