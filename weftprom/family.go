package weftprom

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// A metric is one number in a T. It is a counter if its name ends in _total.
type metric[T any] struct {
	name, help string
	value      func(T) float64
}

// A family is the metrics of a T, with their descriptions.
type family[T any] []member[T]

type member[T any] struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value func(T) float64
}

func newFamily[T any](prefix string, metrics []metric[T], fixed prometheus.Labels, labels ...string) (f family[T]) {
	for _, m := range metrics {
		kind := prometheus.GaugeValue
		if strings.HasSuffix(m.name, "_total") {
			kind = prometheus.CounterValue
		}
		f = append(f, member[T]{prometheus.NewDesc(prefix+m.name, m.help, labels, fixed), kind, m.value})
	}
	return f
}

func (f family[T]) describe(out chan<- *prometheus.Desc) {
	for _, m := range f {
		out <- m.desc
	}
}

func (f family[T]) collect(out chan<- prometheus.Metric, from T, labels ...string) {
	for _, m := range f {
		sample, err := prometheus.NewConstMetric(m.desc, m.kind, m.value(from), labels...)
		if err != nil {
			sample = prometheus.NewInvalidMetric(m.desc, err)
		}
		out <- sample
	}
}
