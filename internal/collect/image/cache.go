package image

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/parallel"
)

// width is how many layers are read at a time, among all images.
const width = 4

type opener func() (io.ReadCloser, error)

// blob is a layer that is yet to be read.
type blob struct {
	key  string
	open opener
}

// layerCache reads each layer once.
type layerCache struct {
	mu     sync.Mutex
	layers map[string]*cachedLayer
	slots  chan struct{}
}

type cachedLayer struct {
	mu    sync.Mutex
	layer *layer
}

func newLayerCache() *layerCache {
	return &layerCache{layers: map[string]*cachedLayer{}, slots: make(chan struct{}, width)}
}

func (c *layerCache) entry(key string) *cachedLayer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.layers[key] == nil {
		c.layers[key] = &cachedLayer{}
	}
	return c.layers[key]
}

// read keeps no failure, since another repository may serve the same layer.
func (c *layerCache) read(ctx context.Context, b blob) (*layer, error) {
	cached := c.entry(b.key)
	cached.mu.Lock()
	defer cached.mu.Unlock()
	if cached.layer != nil {
		return cached.layer, nil
	}
	c.slots <- struct{}{}
	defer func() { <-c.slots }()
	body, err := b.open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	read, err := readLayer(ctx, body)
	if err == nil {
		cached.layer = read
	}
	return read, err
}

func (c *layerCache) packages(ctx context.Context, blobs []blob) ([]facts.Package, error) {
	if len(blobs) > MaxLayers {
		return nil, pastLimit(MaxLayers, "layers")
	}
	layers, errs := make([]*layer, len(blobs)), make([]error, len(blobs))
	parallel.Each(blobs, width, func(i int, b blob) { layers[i], errs[i] = c.read(ctx, b) })
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return flatten(layers)
}
