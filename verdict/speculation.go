package verdict

import "screen/result"

// Speculative decoding delivers several tokens at once. That lengthens gaps and can
// look like buffering, so it is allowed for, but only if replies really come sooner.

const (
	// realGain is the least by which speculation must shorten ITL, and enlarge deliveries, to count as such.
	realGain = 0.05
	// A step that verifies a long draft takes several times an ordinary one, but not without bound.
	shortestStep, longestStep = 4, 8
)

// speculation returns how many times more tokens B delivers at once, and whether it gains by that.
func speculation(c *cell) (factor float64, gains bool) {
	a, b := &c.a.pooled, &c.b.pooled
	factor = tokensPerDelivery(b) / tokensPerDelivery(a)
	sooner := b.Values[result.ITLP50] < (1-realGain)*a.Values[result.ITLP50] &&
		b.Values[result.E2EP50] <= a.Values[result.E2EP50]
	return factor, sooner && factor > 1+realGain
}

// speculationAllowance is the factor by which B's gaps may be longer because each brings more tokens.
func speculationAllowance(c *cell) float64 {
	if factor, gains := speculation(c); gains {
		return min(max(2*factor, shortestStep), longestStep)
	}
	return 1
}

// burstsBySpeculation tells drafts that are sent one by one from buffering: no proxy makes a reply end sooner.
func burstsBySpeculation(c *cell) bool {
	factor, gains := speculation(c)
	endsSooner := c.b.pooled.Values[result.E2EP50] < (1-realGain)*c.a.pooled.Values[result.E2EP50]
	return gains && factor <= longestStep && endsSooner
}

// tokensPerDelivery counts a burst of chunks as one, since llama.cpp sends each accepted draft token by itself.
func tokensPerDelivery(r *result.Round) float64 {
	if r.Tally.Chunks == 0 {
		return max(1, r.Values[result.AcceptLength]) // an imported round has nothing else to go by
	}
	return float64(r.Tally.OutputTokens) / float64(r.Tally.Chunks-r.Tally.Coalesced)
}
