package weftprom_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/weftprom"
)

func ExampleNewCollector() {
	ep, err := weft.Open("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer ep.Close()

	registry := prometheus.NewRegistry()
	registry.MustRegister(weftprom.NewCollector(ep, &weftprom.Options{Labels: prometheus.Labels{"endpoint": "cache"}}))
	handler := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})

	page := httptest.NewRecorder()
	handler.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(page.Body.String()) {
		if strings.Contains(line, "weft_connects_total") {
			fmt.Print(line)
		}
	}
	// Output:
	// # HELP weft_connects_total Connections that have opened.
	// # TYPE weft_connects_total counter
	// weft_connects_total{endpoint="cache"} 0
}
