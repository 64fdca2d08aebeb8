package verbs

import (
	"sync"

	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/rdma"
)

// ErrNotInstalled is what Installed returns to a program that has not asked for RDMA.
var ErrNotInstalled = errno.NoData.With(`the program does not import "github.com/weft-fabric/weft/verbs"`)

var installed = func() (*Provider, error) { return nil, ErrNotInstalled }

// Install names the library of this process. It is called before any other use of Weft.
func Install(load func() (rdma.Library, error)) {
	installed = sync.OnceValues(func() (*Provider, error) {
		lib, err := load()
		if err != nil {
			return nil, err
		}
		p := New(lib)
		if _, err := p.Devices(); err != nil {
			return nil, err
		}
		return p, nil
	})
}

// Install makes p the provider of what this process opens next, which lets a test
// be several hosts.
func (p *Provider) Install() { installed = func() (*Provider, error) { return p, nil } }

// Installed returns this process's provider, or says what was missing when it was first asked for.
func Installed() (*Provider, error) { return installed() }
