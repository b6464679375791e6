//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"screen/internal/sim"
)

// A bench runs scenarios with the clients that were found.
type bench struct {
	options
	dir    string
	screen string
	found  []client
	vllm   *server // nil until a load needs it
}

// A sample is one run of one client.
type sample struct {
	load   load
	report report
	truth  sim.Truth
	usage  usage
	simCPU time.Duration
	// startCPU is what the client takes for a minimal run.
	startCPU time.Duration
	// firstPeakBytes is the memory in the scenario's first row.
	firstPeakBytes uint64
	// peer is the lightest other tool's run of the same load, just before or after. It may be nil.
	peer *sample
}

// A row holds the runs of one client under one load.
type row struct {
	client  client
	load    load
	samples []sample
	err     error
}

func (r *row) String() string { return strings.TrimSuffix(r.client.name+", "+r.load.label, ", ") }

// runScenario interleaves the runs of its rows, so that the machine's drift affects all alike.
// A row that fails is not run again.
func (b *bench) runScenario(ctx context.Context, s scenario) (rows []*row, failures error) {
	for _, l := range s.loads {
		for _, c := range b.found {
			if s.only == nil || slices.Contains(s.only, c.name) {
				rows = append(rows, &row{client: c, load: l.shrunk(b.shrink)})
			}
		}
	}
	needsStart := slices.ContainsFunc(s.columns, func(c column) bool { return c.needsStart })
	for run := range b.runs {
		var firstPeakBytes uint64
		for i, r := range rows {
			if r.err != nil || ctx.Err() != nil {
				continue
			}
			log.Printf("%s: %s, run %d of %d", s, r, run+1, b.runs)
			var minimal, full sample
			if needsStart {
				minimal, r.err = b.measure(ctx, r.client, r.load.minimal())
			}
			if r.err == nil {
				full, r.err = b.measure(ctx, r.client, r.load)
			}
			if i == 0 {
				firstPeakBytes = full.usage.peakBytes
			}
			if r.err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %s: %w", s, r, r.err))
				continue
			}
			full.startCPU, full.firstPeakBytes = minimal.usage.cpu, firstPeakBytes
			r.samples = append(r.samples, full)
		}
	}
	addPeers(rows)
	return rows, failures
}

func addPeers(rows []*row) {
	for _, r := range rows {
		peer := slices.IndexFunc(rows, func(p *row) bool { return p.client.name == peerName && p.load == r.load })
		for run := 0; peer >= 0 && run < min(len(r.samples), len(rows[peer].samples)); run++ {
			r.samples[run].peer = &rows[peer].samples[run]
		}
	}
}

// measure runs a client once, against vLLM or a simulator of its own.
func (b *bench) measure(ctx context.Context, c client, l load) (s sample, _ error) {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	dir, err := os.MkdirTemp(b.dir, "run")
	if err != nil {
		return s, err
	}
	defer os.RemoveAll(dir)
	if l.realVLLM {
		server, err := b.startVLLM(ctx)
		if err != nil {
			return s, err
		}
		s, err = b.runClient(ctx, c, l, server, dir)
		s.truth.Chunks = l.requests * l.tokens
		return s, err
	}
	server, err := b.startSimulator(ctx, l, dir)
	if err != nil {
		return s, err
	}
	defer func() {
		took, _ := server.stop()
		s.simCPU = took.cpu
	}()
	if s, err = b.runClient(ctx, c, l, server, dir); err == nil {
		s.truth, err = server.truth()
	}
	return s, err
}

func (b *bench) runClient(ctx context.Context, c client, l load, server *server, dir string) (s sample, _ error) {
	for range l.busyLoops {
		loop, err := start(b.clientCPU, dir, "loop", "sh", "-c", "while :; do :; done")
		if err != nil {
			return s, err
		}
		defer loop.stop()
	}

	p, err := start(b.clientCPU, dir, "client", c.command(l, server, b.tokenizer)...)
	if err != nil {
		return s, err
	}
	s.load = l
	s.usage, err = p.wait(ctx)
	if err != nil {
		return s, err
	}
	s.report, err = c.readReport(dir)
	if err != nil {
		return s, p.failure(err)
	}
	return s, nil
}
