package main

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/weft-fabric/weft"
)

const (
	layers    = 4
	poolPages = 256
	pageSize  = 4 << 10
)

// A pool has a region of pages for each layer. A page number stands for that page in all of them.
type pool struct {
	regions []*weft.Region

	mu   sync.Mutex
	free []int
}

func newPool(domain *weft.Domain, rights weft.Flags) (*pool, error) {
	p := &pool{free: rand.Perm(poolPages)} // scattered, as after long use
	for range layers {
		region, err := domain.AllocRegion(poolPages*pageSize, rights)
		if err != nil {
			return nil, errors.Join(err, p.close())
		}
		p.regions = append(p.regions, region)
	}
	return p, nil
}

func (p *pool) page(layer, number int) []byte {
	return p.regions[layer].Bytes()[number*pageSize:][:pageSize]
}

func (p *pool) take(n int) ([]int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n > len(p.free) {
		return nil, errors.New("out of pages")
	}
	pages := slices.Clone(p.free[:n])
	p.free = p.free[n:]
	return pages, nil
}

func (p *pool) put(pages []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, pages...)
}

// close unmaps the pages, so nothing may be using them.
func (p *pool) close() (err error) {
	for _, region := range p.regions {
		err = errors.Join(err, region.Close())
	}
	return err
}

// blocks prepares the list of all pages, layer after layer, between p and a peer's pool.
func (p *pool) blocks(remote []weft.RemoteRegion) weft.BlockList {
	all := make([]weft.Block, 0, layers*poolPages)
	for layer, region := range remote {
		for number := range poolPages {
			all = append(all, weft.Block{Buf: p.page(layer, number), Region: region, Offset: number * pageSize})
		}
	}
	return weft.NewBlockList(all)
}

// indices returns where that list has the given pages, in every layer.
func indices(pages []int) []int {
	all := make([]int, 0, layers*len(pages))
	for layer := range layers {
		for _, number := range pages {
			all = append(all, layer*poolPages+number)
		}
	}
	return all
}
