package prompt

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// A writer writes passages whose token count depends on their length alone.
//
// The seed fixes a cycle: an order of the templates, and the words for their slots. A passage runs through the cycle
// as often as needed, and each time shuffles the templates that it uses and their words. So the sentences are new,
// and the tokens are the same.
type writer struct {
	corpus
	cycle []template
	pools []*pool
	// bytesBefore[i] is the length of the cycle's first i templates, filled in.
	bytesBefore []int
}

// A passageLength is a number of templates, which may span many cycles, and of keywords.
type passageLength struct{ templates, keywords int }

// A template is written as texts[0], a word of pools[0], texts[1], and so on.
type template struct {
	texts []string
	pools []int
}

// A pool holds the words that can trade places. A word is tokenized with the character before it, so these are the
// words of the slots that have one name and follow one character.
type pool struct {
	key string
	// words are taken in order, from the start again if they run out.
	words []string
	// takenBefore[i] is the number of words that the cycle's first i templates take.
	takenBefore []int
}

var slotPattern = regexp.MustCompile(`\{\w+\}`)

func newWriter(kind Kind, seed uint64) *writer {
	w := &writer{corpus: loadCorpus(kind), bytesBefore: []int{0}}
	random := newRandom(seed)
	shuffle(random, w.Keywords)
	shuffle(random, w.Templates)
	for _, text := range w.Templates {
		w.addTemplate(text, random)
	}
	return w
}

func (w *writer) addTemplate(text string, random *rand.Rand) {
	index, t := len(w.cycle), template{texts: slotPattern.Split(text, -1)}
	for _, p := range w.pools {
		p.takenBefore = append(p.takenBefore, p.takenBefore[index])
	}
	size := len(text)
	for i, slot := range slotPattern.FindAllString(text, -1) {
		key := t.texts[i][len(t.texts[i])-1:] + slot
		at := slices.IndexFunc(w.pools, func(p *pool) bool { return p.key == key })
		if at < 0 {
			at = len(w.pools)
			words := slices.Clone(w.Words[strings.Trim(slot, "{}")])
			shuffle(random, words)
			w.pools = append(w.pools, &pool{key: key, words: words, takenBefore: make([]int, index+2)})
		}
		p := w.pools[at]
		size += len(p.words[p.takenBefore[index+1]%len(p.words)]) - len(slot)
		p.takenBefore[index+1]++
		t.pools = append(t.pools, at)
	}
	w.cycle = append(w.cycle, t)
	w.bytesBefore = append(w.bytesBefore, w.bytesBefore[index]+size)
}

// writePassage writes the label, the keywords, the head and the templates.
func (w *writer) writePassage(out *strings.Builder, label string, length passageLength, random *rand.Rand) {
	cycle := len(w.cycle)
	templateBytes := length.templates/cycle*w.bytesBefore[cycle] + w.bytesBefore[length.templates%cycle]
	out.Grow(len(label) + length.keywords*(1+len(w.Keywords[0])) + len(w.Head) + templateBytes + len(w.Tail))
	out.WriteString(label)
	for _, word := range appendShuffled(make([]string, 0, length.keywords), w.Keywords, 0, length.keywords, random) {
		out.WriteByte(' ')
		out.WriteString(word)
	}
	out.WriteString(w.Head)
	for left := length.templates; left > 0; left -= cycle {
		w.writeTemplates(out, 0, min(left, cycle), random)
	}
}

// writeTemplates writes cycle[from:to] in a random order, with the words of each pool shuffled among them.
func (w *writer) writeTemplates(out *strings.Builder, from, to int, random *rand.Rand) {
	// The capacities keep a cycle's scratch space off the heap.
	order, nextWord, words := make([]*template, 0, 64), make([]int, 0, 32), make([]string, 0, 256)
	for i := from; i < to; i++ {
		order = append(order, &w.cycle[i])
	}
	shuffle(random, order)
	for _, p := range w.pools {
		nextWord = append(nextWord, len(words))
		words = appendShuffled(words, p.words, p.takenBefore[from], p.takenBefore[to], random)
	}
	for _, t := range order {
		for i, p := range t.pools {
			out.WriteString(t.texts[i])
			out.WriteString(words[nextWord[p]])
			nextWord[p]++
		}
		out.WriteString(t.texts[len(t.pools)])
	}
}

// appendShuffled appends words[from:to] in a random order, as if words repeated without end.
func appendShuffled(out, words []string, from, to int, random *rand.Rand) []string {
	start := len(out)
	for i := from; i < to; i++ {
		out = append(out, words[i%len(words)])
	}
	shuffle(random, out[start:])
	return out
}
