package prompt

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestTag(t *testing.T) {
	for serial, want := range map[uint64]string{
		0: "000000000000", 1234: "432100000000", 5_000_000_000_019: "910000000000",
	} {
		if got := Tag(serial); got != want {
			t.Errorf("Tag(%d) = %q, want %q", serial, got, want)
		}
	}
}

func TestLiteral(t *testing.T) {
	for tag, want := range map[string]string{"": "请介绍深圳", "42": "42 请介绍深圳"} {
		if got := mustPrompt(t, Literal("请介绍深圳"), 3, tag).Text(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEveryPromptHasItsSize(t *testing.T) {
	for name, tokenize := range tokenizers {
		for _, kind := range Kinds {
			for _, maxProbe := range []int{0, 2048, 700} {
				t.Run(fmt.Sprint(name, "/", kind, "/", maxProbe), func(t *testing.T) {
					m := &meter{tokenizer: tokenize}
					s := NewSizer(m.count, maxProbe)
					for _, tokens := range []int{1024, 300, 8192, 131072} {
						source := mustGenerate(t, s, Spec{Kind: kind, Seed: uint64(maxProbe), Tokens: tokens})
						tolerance := 3
						if maxProbe > 0 && name == "quarter" {
							tolerance = max(tokens/100, 4)
						}
						for index := range 2 {
							p := mustPrompt(t, source, index, Tag(uint64(index)))
							checkNear(t, "size", tokenize.size(p.Messages), tokens, tolerance)
							checkNear(t, "InputTokens", p.InputTokens, tokens, 0)
						}
					}
					if maxProbe > 0 && m.largest > maxProbe {
						t.Errorf("got a probe of %d tokens, want up to %d", m.largest, maxProbe)
					}
				})
			}
		}
	}
}

func TestSmallAndHugeSizes(t *testing.T) {
	m := &meter{tokenizer: tokenizers["word"]}
	s := NewSizer(m.count, 2048)
	sizes := []int{1 << 20}
	for tokens := 64; tokens < 200; tokens++ {
		sizes = append(sizes, tokens)
	}
	for _, tokens := range sizes {
		p := mustPrompt(t, mustGenerate(t, s, Spec{Kind: Synthetic, Tokens: tokens}), 1, Tag(1))
		checkNear(t, "size", m.size(p.Messages), tokens, 2)
	}
}

func TestSizingCountsLittleAndOnce(t *testing.T) {
	for _, maxProbe := range []int{0, 2048} {
		m := &meter{tokenizer: tokenizers["word"]}
		s, spec := NewSizer(m.count, maxProbe), Spec{Kind: Doc, Tokens: 32768}
		mustGenerate(t, s, spec)
		calls := m.calls
		mustPrompt(t, mustGenerate(t, s, spec), 5, Tag(5))
		if calls > 8 || m.calls != calls {
			t.Errorf("counted %d times, then %d more; want up to 8, then none", calls, m.calls-calls)
		}
	}
}

func TestBodiesDependOnSeedAndIndexAlone(t *testing.T) {
	for _, kind := range Kinds {
		spec := Spec{Kind: kind, Seed: 3, Tokens: 1500}
		used := wordSizer()
		mustGenerate(t, used, Spec{Kind: kind, Seed: 3, Tokens: 700})
		a, b := mustGenerate(t, wordSizer(), spec), mustGenerate(t, used, spec)
		body := mustPrompt(t, a, 4, "").Text()
		var wg sync.WaitGroup
		for serial := range uint64(4) {
			wg.Go(func() {
				p, _ := b(4, Tag(serial))
				checkEqual(t, string(kind), p.Text(), Tag(serial)+body)
			})
		}
		wg.Wait()
		spec.Seed++
		checkDifferent(t, string(kind)+" of two indexes", mustPrompt(t, a, 5, "").Text(), body)
		checkDifferent(t, string(kind)+" of two seeds", mustPrompt(t, mustGenerate(t, used, spec), 4, "").Text(), body)
	}
}

func TestEarlierSizesDoNotChangeABody(t *testing.T) {
	used := wordSizer()
	for tokens := 3000; tokens > 100; tokens -= 37 {
		spec := Spec{Kind: Doc, Tokens: tokens}
		got := mustPrompt(t, mustGenerate(t, used, spec), 0, "").Text()
		want := mustPrompt(t, mustGenerate(t, wordSizer(), spec), 0, "").Text()
		checkEqual(t, fmt.Sprint("the prompt of size ", tokens), got, want)
	}
}

func TestProseIsVaried(t *testing.T) {
	for _, kind := range []Kind{Synthetic, Doc} {
		text := mustPrompt(t, mustGenerate(t, wordSizer(), Spec{Kind: kind, Tokens: 131072}), 0, "").Text()
		seen := map[string]bool{}
		for sentence := range strings.SplitSeq(text, ".") {
			if seen[sentence] {
				t.Errorf("%s: got %q twice, want each sentence once", kind, sentence)
			}
			seen[sentence] = true
		}
	}
	source, ends := mustGenerate(t, wordSizer(), Spec{Kind: Synthetic, Tokens: 1024}), map[string]bool{}
	for index := range 32 {
		_, text, _ := strings.Cut(mustPrompt(t, source, index, "").Text(), loadCorpus(Synthetic).Head)
		ends[text[:100]], ends[text[len(text)-100:]] = true, true
	}
	checkNear(t, "different openings and endings", len(ends), 64, 0)
}

func TestTemplatesAreWellFormed(t *testing.T) {
	for _, kind := range Kinds {
		c := loadCorpus(kind)
		for _, slot := range slotPattern.FindAllString(strings.Join(c.Templates, ""), -1) {
			if words := c.Words[strings.Trim(slot, "{}")]; len(words) == 0 || slices.Contains(words, "") {
				t.Errorf("%s: got %q for %s, want some words", kind, words, slot)
			}
		}
	}
}

func TestCodeTask(t *testing.T) {
	m := &meter{tokenizer: tokenizers["word"]}
	s, codeTask := NewSizer(m.count, 0), loadCorpus(Code).Tail
	alone := mustPrompt(t, mustGenerate(t, s, Spec{Kind: Code, Seed: 1, PrefixGroups: 1}), 0, "7")
	if alone.Text() != "7 "+codeTask || alone.InputTokens != 0 || m.calls != 0 {
		t.Errorf("got %+v after %d counts, want the task alone and no count", alone, m.calls)
	}
	text := mustPrompt(t, mustGenerate(t, s, Spec{Kind: Code, Tokens: 500}), 0, "7").Text()
	if !strings.Contains(text, "def ") || !strings.HasSuffix(text, codeTask) {
		t.Errorf("want source and then the task, got %q", text)
	}
}

func TestRange(t *testing.T) {
	for name, tokenize := range tokenizers {
		for _, maxProbe := range []int{0, 2048} {
			s := NewSizer((&meter{tokenizer: tokenize}).count, maxProbe)
			source := mustGenerate(t, s, Spec{Kind: Synthetic, Tokens: 256, MaxTokens: 4096})
			low, high := math.MaxInt, 0
			for index := range 100 {
				p := mustPrompt(t, source, index, Tag(1))
				tolerance := 4
				if maxProbe > 0 {
					tolerance = max(p.InputTokens/100, 8)
				}
				checkNear(t, name, tokenize.size(p.Messages), p.InputTokens, tolerance)
				low, high = min(low, p.InputTokens), max(high, p.InputTokens)
			}
			checkNear(t, "shortest", low, 256+200, 200)
			checkNear(t, "longest", high, 4096-200, 200)
		}
	}
}

func TestCachedShare(t *testing.T) {
	word := tokenizers["word"]
	for _, spec := range []Spec{{Kind: Doc}, {Kind: Code, SharedPrefix: 300}, {Kind: Synthetic, MaxTokens: 5000}} {
		spec.Tokens, spec.CachedShare = 2000, 0.4
		source := mustGenerate(t, wordSizer(), spec)
		p, again := mustPrompt(t, source, 0, Tag(1)), mustPrompt(t, source, 0, Tag(2))
		other := mustPrompt(t, source, 1, Tag(1))
		checkNear(t, "size", word.size(p.Messages), p.InputTokens, 3)
		checkNear(t, "primer", word.size(p.Primer), p.InputTokens*4/10, 3)
		if shared := commonPrefix(p.Text(), again.Text()); shared != (Prompt{Messages: p.Primer}).Text()+passageBreak {
			t.Errorf("%s: two rounds share %d bytes, want just the primer", spec.Kind, len(shared))
		}
		last := len(p.Messages) - 1
		if shared := commonPrefix(p.Messages[last].Text, other.Messages[last].Text); shared != "" {
			t.Errorf("%s: two indexes share %q, want nothing", spec.Kind, shared)
		}
	}
}

func TestSharedPrefix(t *testing.T) {
	word := tokenizers["word"]
	source := mustGenerate(t, wordSizer(), Spec{Kind: Synthetic, Tokens: 1000, SharedPrefix: 600, PrefixGroups: 3})
	groups := map[string]int{}
	for index := range 9 {
		p := mustPrompt(t, source, index, Tag(9))
		system := p.Messages[0]
		groups[system.Text]++
		checkNear(t, "size", word.size(p.Messages), 1000, 3)
		checkNear(t, "system message", word(system.Text), 600, 3)
		checkEqual(t, "the first role", system.Role, "system")
		checkEqual(t, "the primer", p.Primer[0], system)
		checkEqual(t, "the start of the question", p.Messages[1].Text[:TagLength], Tag(9))
	}
	checkNear(t, "groups", len(groups), 3, 0)
}

func TestTooFewTokensNamesTheSmallestSize(t *testing.T) {
	for _, spec := range []Spec{
		{Kind: Synthetic}, {Kind: Code, Tokens: 20}, {Kind: Doc, Tokens: 100, SharedPrefix: 100},
	} {
		_, err := wordSizer().Generate(spec)
		if err == nil {
			t.Fatalf("%+v: got no error, want one that names the smallest size", spec)
		}
		_, smallest, _ := strings.Cut(err.Error(), "prompt has ")
		if _, scanErr := fmt.Sscan(smallest, &spec.Tokens); scanErr != nil {
			t.Fatal(err)
		}
		p := mustPrompt(t, mustGenerate(t, wordSizer(), spec), 0, Tag(0))
		checkNear(t, "size", tokenizers["word"].size(p.Messages), spec.Tokens, 2)
		spec.Tokens--
		_, err = wordSizer().Generate(spec)
		checkError(t, err, "too few")
	}
}

func TestBadSpecs(t *testing.T) {
	for want, spec := range map[string]Spec{
		"unknown prompt kind": {Kind: "poem", Tokens: 100},
		"at most":             {Kind: Doc, Tokens: 100, MaxTokens: 1 << 30},
		"cached share":        {Kind: Doc, Tokens: 100, CachedShare: math.NaN()},
		"negative":            {Kind: Doc, Tokens: 100, SharedPrefix: -1},
	} {
		_, err := wordSizer().Generate(spec)
		checkError(t, err, want)
	}
}

func TestBadCounters(t *testing.T) {
	for want, count := range map[string]Counter{
		"refused":       func(Prompt) (int, error) { return 0, errors.New("refused") },
		"does not grow": func(Prompt) (int, error) { return 10, nil },
		"seems to cut":  func(p Prompt) (int, error) { return min(len(p.Text())/4, 4096), nil },
	} {
		_, err := NewSizer(count, 0).Generate(Spec{Kind: Synthetic, Tokens: 8192})
		checkError(t, err, want)
	}
}

func BenchmarkSource(b *testing.B) {
	for _, tokens := range []int{1024, 131072} {
		source := mustGenerate(b, wordSizer(), Spec{Kind: Synthetic, Tokens: tokens})
		b.Run(fmt.Sprint(tokens), func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(mustPrompt(b, source, 0, sampleTag).Text())))
			for index := 0; b.Loop(); index++ {
				_, _ = source(index, sampleTag)
			}
		})
	}
}
