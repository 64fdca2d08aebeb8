package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/weft-fabric/weft"
)

// hostAddress returns the provider's address of a host as it was typed, with
// port if it has none. With no provider, the text's scheme names it.
func hostAddress(provider, text string, port uint16) (weft.Address, error) {
	a, err := weft.ParseAddress(text)
	if err != nil {
		return a, err
	}
	name := a.Name()
	// A port of 0 that was spelled out asks for a free one.
	if host, portless := strings.CutSuffix(name, ":0"); portless && !strings.HasSuffix(strings.TrimSpace(text), ":0") {
		name = host + ":" + strconv.Itoa(int(port))
	}
	return weft.ParseAddress(cmp.Or(provider, a.Provider()) + "://" + name)
}

// parsePort reads a flag's port, which is 0 if it was not given.
func parsePort(flag, text string) (uint16, error) {
	if text == "" {
		return 0, nil
	}
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil {
		return 0, fmt.Errorf("%s: %q is not a number from 0 to 65535", flag, text)
	}
	return uint16(port), nil
}

// quote keeps a shell from splitting an argument, or taking an IPv6 address for a pattern.
func quote(text string) string {
	if strings.ContainsAny(text, "[ '^") {
		return `"` + text + `"`
	}
	return text
}
