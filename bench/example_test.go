package bench_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"screen/bench"
	"screen/internal/sim"
	"screen/result"
	"screen/verdict"
)

// startServer stands in for an inference server whose decode steps take so long.
func startServer(step time.Duration) *sim.Server {
	config := sim.Defaults()
	config.Step = step
	server, err := sim.Start("127.0.0.1:0", config)
	if err != nil {
		log.Fatal(err)
	}
	return server
}

// A sweep needs only a server's address. This one is shortened too.
func ExampleLab_Sweep() {
	server := startServer(time.Millisecond)
	defer server.Close()

	run, err := bench.Lab{}.Sweep(context.Background(), bench.Sweep{
		Subject: bench.Subject{BaseURL: server.URL()},
		Plan:    bench.Plan{Concurrency: []int{1, 4}, OutputTokens: []bench.Length{{Tokens: 8}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, cell := range run.Summary() {
		fmt.Printf("%s: %d requests of %v tokens\n", cell.Cell.Load, cell.NOK, cell.Values[result.OutputTokens])
	}
	// Output:
	// c=1: 20 requests of 8 tokens
	// c=4: 40 requests of 8 tokens
}

// A comparison measures until its verdict is settled. Here B decodes ten times slower than A.
func ExampleLab_AB() {
	a, b := startServer(5*time.Millisecond), startServer(50*time.Millisecond)
	defer a.Close()
	defer b.Close()

	runs, err := bench.Lab{}.AB(context.Background(), bench.AB{
		A:    bench.Subject{BaseURL: a.URL()},
		B:    bench.Subject{BaseURL: b.URL()},
		Plan: bench.Plan{Concurrency: []int{4}, OutputTokens: []bench.Length{{Tokens: 4}}},
	}, &verdict.Monitor{})
	if err != nil {
		log.Fatal(err)
	}
	baseline, candidate := runs[:1], runs[1:]
	comparisons := verdict.Compare(baseline, [][]*result.Run{candidate}, verdict.Options{})
	fmt.Println(comparisons[0].Verdict)
	// Output: regression
}

// An error names the fields at fault.
func ExampleSweep_Validate() {
	sweep := bench.Sweep{Plan: bench.Plan{Concurrency: []int{4}, Rate: []float64{10}}}
	fmt.Println(sweep.Validate())
	// Output: Concurrency and Rate do not go together; leave one out
}
