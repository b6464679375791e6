package prompt

import (
	"fmt"
	"strings"
)

// KnownAnswer returns a question that any working chat model gets right.
func KnownAnswer() Case {
	const question = "What is the capital of France? Reply with one word."
	return Case{Name: "known answer", Prompt: question, Expect: "Paris", Contains: true}
}

// Inventory returns a question about one line of a list with that many items. It tests the server and not the model,
// so only the item asked for has a serial number, and the answer may be a sentence.
func Inventory(seed uint64, items int) Case {
	items = max(items, 1)
	random, words := newRandom(seed), loadCorpus(Synthetic).Words
	looks, things := words["look"], words["thing"]
	shuffle(random, things)
	wanted, things := things[0], things[1:]
	wantedAt, serial := items/4+random.IntN(items/2+1), fmt.Sprint(1000+random.IntN(9000))

	var text strings.Builder
	text.WriteString("Inventory:\n")
	for i := range items {
		if i == wantedAt {
			fmt.Fprintf(&text, "The serial number of the %s is %s.\n", wanted, serial)
			continue
		}
		look, thing := looks[random.IntN(len(looks))], things[random.IntN(len(things))]
		fmt.Fprintf(&text, "One %s %s is on shelf %d.\n", look, thing, 1+random.IntN(99))
	}
	fmt.Fprintf(&text, "\nWhat is the serial number of the %s? Reply with only the four digits.", wanted)
	return Case{Name: "inventory", Prompt: text.String(), Expect: serial, Contains: true}
}
