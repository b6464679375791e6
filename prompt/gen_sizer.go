package prompt

import "fmt"

// A Counter returns the size of a whole prompt as the server would report it.
type Counter func(Prompt) (tokens int, err error)

// A Sizer makes prompts of a given size in one server's tokens. It remembers what it has counted, so it is for one
// goroutine at a time. Any goroutine may call the Sources that it returns.
type Sizer struct {
	counter Counter
	// maxProbe is the largest prompt that may be counted, or 0 for any.
	maxProbe int

	counts       map[string]int // by the digest of the messages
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
		counts:       map[string]int{},
		calibrations: map[writerKey]*calibration{},
	}
}

func (s *Sizer) count(messages ...Message) (int, error) {
	d := newDigest()
	for _, m := range messages {
		d.text(m.Role, m.Text)
	}
	key := d.String()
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
