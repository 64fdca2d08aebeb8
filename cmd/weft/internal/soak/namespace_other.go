//go:build !linux

package soak

import "errors"

func newNamespace() (*namespace, error) {
	return nil, errors.New("rails need Linux's network namespaces")
}
