package rpc

import "cmp"

// A Config holds the limits of a server or a client. Nil or a zero field means the default.
type Config struct {
	// MaxHandlers bounds a server's handlers at work. Further calls wait. The default is 256.
	MaxHandlers int

	// MaxPerClient bounds the calls of one endpoint that are at a handler, or whose long request
	// or reply is on its way. The default is a quarter of MaxHandlers.
	MaxPerClient int

	// MaxSize bounds the body of a reply that a client takes. At a server it bounds that of a request,
	// and the long requests of one endpoint that are in memory together. The default is 1 GiB.
	MaxSize int
}

func (c *Config) withDefaults() Config {
	var cfg Config
	if c != nil {
		cfg = *c
	}
	cfg.MaxHandlers = cmp.Or(max(cfg.MaxHandlers, 0), 256)
	cfg.MaxPerClient = cmp.Or(max(cfg.MaxPerClient, 0), max(cfg.MaxHandlers/4, 1))
	cfg.MaxSize = cmp.Or(max(cfg.MaxSize, 0), 1<<30)
	return cfg
}
