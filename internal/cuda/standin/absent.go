//go:build !linux || !(amd64 || arm64) || portable

package standin

import "errors"

const supported = false

func open(string) error { return errors.ErrUnsupported }
