package weft

// Alias returns another handle on ep that has other default flags for the
// operations of each direction. It must be closed before ep, and closing it
// cancels nothing. A closed alias must not be used.
func (ep *Endpoint) Alias(txFlags, rxFlags Flags) (*Endpoint, error) {
	info := ep.info
	info.Tx.OpFlags, info.Rx.OpFlags = txFlags, rxFlags
	_, err := info.complete()
	if err == nil {
		err = ep.aliases.add()
	}
	if err != nil {
		return nil, opError("alias", Address{}, err)
	}
	return &Endpoint{engine: ep.engine, txFlags: txFlags, rxFlags: rxFlags, endpoint: ep.endpoint, alias: new(usage)}, nil
}

// closeAlias is Close for an alias.
func (ep *Endpoint) closeAlias() error {
	err := ep.alias.close()
	if err == nil {
		ep.aliases.done()
	}
	return opError("close", Address{}, err)
}
