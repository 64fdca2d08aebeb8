package main

import "testing"

func TestDatagrams(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/datagrams.c")
	onEachRelease(t, func(t *testing.T, s settings) {
		for _, transport := range []string{"auto", "udp"} {
			t.Run(transport, func(t *testing.T) { s.with("FI_WEFT_TRANSPORT="+transport).pass(t, program) })
		}
	})
}
