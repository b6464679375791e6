package prompt

import (
	"fmt"
	"testing"
)

// Saved runs are compared on the trust that these values never change.
func TestPromptsAndDigestsStayTheSame(t *testing.T) {
	hash := func(text string) string {
		d := newDigest()
		d.text(text)
		return d.String()
	}
	for kind, want := range map[Kind]string{
		Synthetic: "2ac0104a1a2c69f0", Code: "8468ca9dd130fb1e", Doc: "7b76b16570f115ce",
	} {
		spec := Spec{Kind: kind, Seed: 1, Tokens: 8000, CachedShare: 0.3, SharedPrefix: 500}
		p := mustPrompt(t, mustGenerate(t, wordSizer(), spec), 2, Tag(3))
		checkEqual(t, fmt.Sprint("hash of a prompt of kind ", kind), hash(p.Text()), want)
	}
	checkEqual(t, "dataset digest", mustOpenDataset(t, "x.json", toolRow).Digest(), "96fb7703a77d76d0")
	checkEqual(t, "trace digest", mustOpenTrace(t, "x.jsonl", sampleTrace).Digest(), "db16374d6edf6856")
}
