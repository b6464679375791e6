package prompt

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// A corpus is the material of one kind of prompt.
type corpus struct {
	// head opens a passage, and tail ends the prompt.
	head, tail string
	// keywords are short words of equal length that make up the last few tokens of a size.
	keywords string
	// templates have {slots} that name decks. Each carries its own separator,
	// so that their order does not change how they are tokenized.
	templates []string
	// decks hold the words for each slot, separated by bars.
	decks map[string]string
}

// A unit is a parsed template: texts[0], a card of decks[0], texts[1], and so on.
type unit struct {
	texts []string
	decks []int
}

// An extent is the length of a passage.
type extent struct{ units, keywords int }

// A writer writes passages whose token count depends on their extent alone.
//
// The seed fixes an order of the templates, and a hand of cards for each. A
// passage runs through that cycle as often as needed. Every run shuffles the
// templates that it uses and deals their cards anew, so the sentences are new
// and the words are the same.
type writer struct {
	head, tail string
	keywords   []string
	units      []unit
	// cards lists, for each deck, the cards of one cycle.
	cards [][]string
	// dealt[u][d] is the number of cards that the units before u take from deck d.
	dealt [][]int
	// bytes[u] is the length of the units before u.
	bytes []int
}

func newWriter(c *corpus, seed uint64) *writer {
	random := newRandom(seed)
	w := &writer{head: c.head, tail: c.tail, keywords: strings.Fields(c.keywords), bytes: []int{0}, dealt: [][]int{nil}}
	shuffle(random, w.keywords)
	templates := slices.Clone(c.templates)
	shuffle(random, templates)

	var names []string
	var decks [][]string
	for _, rest := range templates {
		var u unit
		size := w.bytes[len(w.units)]
		for {
			text, slot, found := strings.Cut(rest, "{")
			u.texts = append(u.texts, text)
			size += len(text)
			if !found {
				break
			}
			slot, rest, _ = strings.Cut(slot, "}")
			// A word is tokenized with the character before it, so cards
			// only move between slots that follow the same one.
			name := text[len(text)-1:] + slot
			d := slices.Index(names, name)
			if d < 0 {
				d = len(names)
				names, w.cards = append(names, name), append(w.cards, nil)
				decks = append(decks, strings.Split(c.decks[slot], "|"))
				shuffle(random, decks[d])
			}
			card := decks[d][len(w.cards[d])%len(decks[d])]
			w.cards[d] = append(w.cards[d], card)
			u.decks = append(u.decks, d)
			size += len(card)
		}
		dealt := make([]int, len(w.cards))
		for d, cards := range w.cards {
			dealt[d] = len(cards)
		}
		w.units, w.bytes, w.dealt = append(w.units, u), append(w.bytes, size), append(w.dealt, dealt)
	}
	for u, dealt := range w.dealt {
		w.dealt[u] = append(dealt, make([]int, len(w.cards)-len(dealt))...)
	}
	return w
}

// passage writes the mark, the keywords, the head and the units.
func (w *writer) passage(out *strings.Builder, mark string, e extent, random *rand.Rand) {
	cycle := len(w.units)
	out.Grow(len(mark) + e.keywords*(1+len(w.keywords[0])) + len(w.head) +
		e.units/cycle*w.bytes[cycle] + w.bytes[e.units%cycle] + len(w.tail))
	out.WriteString(mark)
	keywords := make([]string, e.keywords)
	for i := range keywords {
		keywords[i] = w.keywords[i%len(w.keywords)]
	}
	shuffle(random, keywords)
	for _, word := range keywords {
		out.WriteByte(' ')
		out.WriteString(word)
	}
	out.WriteString(w.head)
	for left := e.units; left > 0; left -= cycle {
		w.deal(out, 0, min(left, cycle), random)
	}
}

// deal writes units from to to-1 in a random order, with their cards mixed.
func (w *writer) deal(out *strings.Builder, from, to int, random *rand.Rand) {
	// The capacities keep a cycle's scratch space off the heap.
	order, nextCard, cards := make([]int, 0, 64), make([]int, 0, 32), make([]string, 0, 256)
	for u := from; u < to; u++ {
		order = append(order, u)
	}
	shuffle(random, order)
	for d, deck := range w.cards {
		start := len(cards)
		cards = append(cards, deck[w.dealt[from][d]:w.dealt[to][d]]...)
		shuffle(random, cards[start:])
		nextCard = append(nextCard, start)
	}
	for _, u := range order {
		texts := w.units[u].texts
		for i, d := range w.units[u].decks {
			out.WriteString(texts[i])
			out.WriteString(cards[nextCard[d]])
			nextCard[d]++
		}
		out.WriteString(texts[len(texts)-1])
	}
}
