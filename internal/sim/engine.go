package sim

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// A sequence is one prompt and the output made for it.
type sequence struct {
	index     int
	prompt    []token // dropped once admitted
	limit     int     // output tokens to make
	truncated bool    // whether the context cut the output short
	random    *rand.Rand

	promptTokens, cachedTokens int
	outputTokens, steps        int
	// started is when the sequence got its slot. firstDue and due are when
	// its first and its latest tokens were scheduled.
	started, firstDue, due time.Time

	writes writeTimes
}

func (q *sequence) done() bool                 { return q.outputTokens == q.limit }
func (q *sequence) prefillTime() time.Duration { return q.firstDue.Sub(q.started) }
func (q *sequence) decodeTime() time.Duration  { return q.due.Sub(q.firstDue) }

// acceptedDrafts counts the tokens beyond one per step.
func (q *sequence) acceptedDrafts() int { return q.outputTokens - 1 - q.steps }

// The engine decides when tokens are due. Sequences join and leave the batch at any time, each on its own clock.
type engine struct {
	config Config
	slots  *semaphore.Weighted // grants in order of arrival
	cache  *prefixCache
	alarms alarms

	running, queued atomic.Int64

	mu          sync.Mutex
	prefillFree time.Time // when the prefills under way will be done; they run one at a time
	totals      totals
}

// totals are the counters behind the imitated metrics.
type totals struct {
	promptTokens, cachedTokens, outputTokens int
	steps, acceptedDrafts                    int
	heldTokens                               int
	// The tokens and steps since the last flush give SGLang's accept length.
	tokensSinceFlush, stepsSinceFlush int
	lastThroughput                    float64
}

func newEngine(c Config) *engine {
	slots := semaphore.NewWeighted(int64(c.Slots))
	return &engine{config: c, slots: slots, cache: newPrefixCache(c.KVTokens), alarms: newAlarms()}
}

// admit waits for a slot and schedules the first token. The caller has counted
// q as queued, and calls release if admit succeeds.
func (e *engine) admit(ctx context.Context, j *job, q *sequence) error {
	defer e.queued.Add(-1)
	free := e.slots.TryAcquire(1)
	if !free {
		if err := e.slots.Acquire(ctx, 1); err != nil {
			return err
		}
		j.admitted = time.Now()
	}
	e.running.Add(1)
	if !isFalse(j.CachePrompt) {
		q.cachedTokens = e.cache.use(j.CacheSalt, q.prompt)
	}
	q.prompt, q.started = nil, j.admitted

	e.mu.Lock()
	defer e.mu.Unlock()
	e.totals.heldTokens += q.promptTokens + q.limit
	prefilled := q.started
	if e.config.Prefill > 0 {
		if e.prefillFree.After(prefilled) {
			prefilled = e.prefillFree
		}
		prefilled = prefilled.Add(e.noisy(q, e.config.Prefill*time.Duration(q.promptTokens-q.cachedTokens)))
		e.prefillFree = prefilled
	}
	q.firstDue = e.inPhase(prefilled.Add(e.noisy(q, e.config.FirstToken)), j)
	q.due = q.firstDue
	return nil
}

// inPhase returns the first moment from a time on at which a job may step.
func (e *engine) inPhase(from time.Time, j *job) time.Time {
	step := e.config.Step
	if e.config.Phase == OwnPhase || step == 0 {
		return from
	}
	var phase time.Duration
	if e.config.Phase == SpreadPhase { // multiples of the golden ratio are evenly spread, however many there are
		phase = time.Duration(float64(j.number)*math.Phi*float64(step)) % step
	}
	return from.Add((step + phase - time.Duration(from.UnixNano())%step) % step)
}

// decode makes q's tokens, calling emit after each step with the first new one.
// A step is due a step's time after the last was due, so lateness never adds up.
func (e *engine) decode(ctx context.Context, q *sequence, emit func(from int) error) error {
	sleeper := e.alarms.sleeper()
	defer sleeper.close()
	for tokens := 1; ; tokens = e.config.TokensPerStep {
		if err := sleeper.until(ctx, q.due); err != nil {
			return err
		}
		from := q.outputTokens
		q.outputTokens += min(tokens, q.limit-from)
		if from > 0 {
			q.steps++
		}
		if err := emit(from); err != nil || q.done() {
			return err
		}
		q.due = q.due.Add(e.noisy(q, e.config.Step+e.config.StepPerSeq*time.Duration(e.running.Load())))
	}
}

func (e *engine) release(q *sequence) {
	e.mu.Lock()
	t := &e.totals
	t.heldTokens -= q.promptTokens + q.limit
	t.promptTokens += q.promptTokens
	t.cachedTokens += q.cachedTokens
	t.outputTokens += q.outputTokens
	if q.steps > 0 {
		t.steps += q.steps
		t.acceptedDrafts += q.acceptedDrafts()
		t.tokensSinceFlush += q.outputTokens
		t.stepsSinceFlush += q.steps
		t.lastThroughput = perSecond(q.outputTokens-1, q.decodeTime()) * float64(e.running.Load())
	}
	if q.outputTokens == 0 && e.running.Load() == 1 {
		e.prefillFree = time.Time{} // Nobody is left to prefill for.
	}
	e.running.Add(-1)
	e.mu.Unlock()
	e.slots.Release(1)
}

func (e *engine) noisy(q *sequence, d time.Duration) time.Duration {
	if e.config.Noise == 0 {
		return d
	}
	return time.Duration(float64(d) * max(0, 1+e.config.Noise*q.random.NormFloat64()))
}

func (e *engine) flush() {
	e.cache.flush()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.totals.tokensSinceFlush, e.totals.stepsSinceFlush = 0, 0
}

func (e *engine) snapshot() totals {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.totals
}

// drafts is how many tokens are proposed in so many steps: one more per step than can be accepted.
func (e *engine) drafts(steps int) int {
	if e.config.TokensPerStep == 1 {
		return 0
	}
	return steps * e.config.TokensPerStep
}

// ratio is a/b, or 0 if b is 0, since JSON has no NaN.
func ratio(a, b int) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}

func perSecond(tokens int, d time.Duration) float64 { return ratio(tokens, int(d)) * 1e9 }
func milliseconds(d time.Duration) float64          { return float64(d) / 1e6 }
