// Command compare runs Weft, libfabric, UCX, net.Conn and bare loops side by side, and
// prints a Markdown table of their figures and of Weft's targets. It needs root, gcc and
// this module's source. .ci/compare installs the peers and runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("compare: ", err)
	}
}

func run() error {
	rounds := flag.Int("rounds", 11, "`number` of turns that each contender has at a row")
	pattern := flag.String("rows", "", "run the rows whose names match this `regexp`")
	plots := flag.String("plots", "", "write the sweeps as SVG to this `directory`")
	peers := flag.String("peers", "", "`prefix` of libfabric and UCX")
	flag.Parse()
	chosen, err := choose(*pattern)
	switch {
	case err != nil:
		return err
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case *rounds < 1:
		return errors.New("there has to be at least one round")
	case *peers == "":
		return errors.New("-peers is missing: .ci/compare supplies it")
	case *plots != "":
		if err := os.MkdirAll(*plots, 0o777); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	p := programs{peers: *peers}
	if p.dir, err = os.MkdirTemp("", "weft-compare"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(p.dir) }()
	if err := p.build(ctx); err != nil {
		return err
	}
	table, err := p.compare(ctx, chosen, *rounds, *plots)
	fmt.Print(table)
	return err
}

// compare returns the table. A row that fails is left out, and does not stop the others.
func (p programs) compare(ctx context.Context, rows []row, rounds int, plots string) (string, error) {
	var outcomes []outcome
	var failures []error
	for i, r := range rows {
		start := time.Now()
		o, err := r.play(rounds, func(c contender) ([]float64, error) { return p.measure(ctx, c, r) })
		if err == nil {
			outcomes = append(outcomes, o)
			if plots != "" && r.sweeps() {
				err = o.plot(plots)
			}
		}
		status := "done"
		if err != nil {
			status, failures = "failed", append(failures, fmt.Errorf("%s: %w", r.name, err))
		}
		log.Printf("%d/%d %s: %s in %.1f s", i+1, len(rows), r.name, status, time.Since(start).Seconds())
		if ctx.Err() != nil {
			break
		}
	}
	return table(outcomes), errors.Join(failures...)
}
