package prompt

import (
	"crypto/sha256"
	"fmt"
	"sync"
)

// A Counter returns the size of a whole prompt as the server would report it.
type Counter func(Prompt) (tokens int, err error)

// A Sizer makes prompts of a given size in one server's tokens. It remembers what it has counted, and is safe for
// concurrent use.
type Sizer struct {
	counter Counter
	// maxProbe is the largest prompt that may be counted, or 0 for any.
	maxProbe int

	mu           sync.Mutex
	counts       map[[sha256.Size]byte]int
	calibrations map[writerKey]*calibration
}

type writerKey struct {
	kind Kind
	seed uint64
}

// NewSizer returns a Sizer that measures with count. A maxProbeTokens of 0 says that counting is cheap; otherwise few
// prompts are counted, and none larger.
func NewSizer(count Counter, maxProbeTokens int) *Sizer {
	return &Sizer{
		counter:      count,
		maxProbe:     maxProbeTokens,
		counts:       map[[sha256.Size]byte]int{},
		calibrations: map[writerKey]*calibration{},
	}
}

func (s *Sizer) count(messages ...Message) (int, error) {
	hash := sha256.New()
	for _, m := range messages {
		fmt.Fprintf(hash, "%s\x00%s\x00", m.Role, m.Text)
	}
	key := [sha256.Size]byte(hash.Sum(nil))
	if tokens, ok := s.counts[key]; ok {
		return tokens, nil
	}
	tokens, err := s.counter(Prompt{Messages: messages})
	if err != nil {
		return 0, fmt.Errorf("sizing prompts: %w", err)
	}
	s.counts[key] = tokens
	return tokens, nil
}

// canCount reports whether a prompt of about that many tokens may be counted.
func (s *Sizer) canCount(tokens float64) bool {
	return s.maxProbe == 0 || tokens*1.1 <= float64(s.maxProbe)
}
