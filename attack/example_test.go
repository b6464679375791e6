package attack_test

import (
	"context"
	"fmt"
	"log"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"screen/attack"
	"screen/attack/wire"
	"screen/internal/sim"
	"screen/prompt"
	"screen/targets"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Send 20 requests at 100 a second to a simulated server.
func Example() {
	ctx := context.Background()
	server := must(sim.Start("127.0.0.1:0", sim.Defaults()))
	defer server.Close()

	address := must(targets.ParseAddress(server.URL()))
	client := must(attack.NewClient(address, wire.Options{}, nil))
	target := must(targets.Open(ctx, address, client.Fetch, targets.Options{Dialect: targets.DialectNamed("chat")}))
	hello := must(prompt.Literal("hello")(0, ""))
	request := must(target.Request(ctx, targets.Ask{Prompts: []prompt.Prompt{hello}, MaxTokens: 8}))

	round := must(client.Round(ctx, attack.Plan{
		Request:     func(int) (*attack.Request, error) { return client.Prepare(request), nil },
		Count:       20,
		Concurrency: 10,
		Pacer:       vegeta.ConstantPacer{Freq: 100, Per: time.Second},
	}))
	fmt.Println(round.NOK, "requests succeeded,", round.NErrors, "failed")
	fmt.Println(round.Tally.OutputTokens, "tokens,", round.Histograms.ChunkGap.Count(), "gaps between chunks")
	// Output:
	// 20 requests succeeded, 0 failed
	// 160 tokens, 140 gaps between chunks
}
