package netconn_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"

	"github.com/weft-fabric/weft/netconn"
)

// A web server and its client change only the listener and the dialer. On one
// host, they then talk through shared memory.
func Example() {
	listener, err := netconn.Listen("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "hello,", r.URL.Path[1:])
	})}
	defer server.Close()
	go func() { _ = server.Serve(listener) }()

	client := &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return netconn.Dial(ctx, listener.Addr().String())
		},
	}}
	defer client.CloseIdleConnections()
	response, err := client.Get("http://api/world")
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", body)
	// Output: hello, world
}
