package sim

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"sync"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// Truth is what the server did since it started or was last reset. Each prompt
// of a batch counts as a request.
type Truth struct {
	// Requests ran to their end; Failed ones met a fault or lost their client.
	Requests int `json:"requests"`
	Failed   int `json:"failed"`
	// Chunks counts all that were written; the token counts are of Requests.
	Chunks       int `json:"chunks"`
	PromptTokens int `json:"prompt_tokens"`
	CachedTokens int `json:"cached_tokens"`
	OutputTokens int `json:"output_tokens"`
	// PeakRunning is the most slots that were in use at once.
	PeakRunning int `json:"peak_running"`
	// Flushes and Profiles count cache flushes and starts of the profiler.
	Flushes  int `json:"flushes"`
	Profiles int `json:"profiles"`
	// FirstArrival and LastEnd span the requests for tokens.
	FirstArrival time.Time `json:"first_arrival,omitzero"`
	LastEnd      time.Time `json:"last_end,omitzero"`

	// These are nil without a sample.
	TTFT *Percentiles `json:"ttft_ms"`
	Gap  *Percentiles `json:"gap_ms"`
	ITL  *Percentiles `json:"itl_ms"`
}

// Percentiles are nearest-rank, in milliseconds, good to 0.01% or 1 µs.
type Percentiles struct {
	P50 float64 `json:"p50"`
	P95 float64 `json:"p95"`
	P99 float64 `json:"p99"`
}

// A TruthLine is a line of Config.TruthFile.
type TruthLine struct {
	Request      uint64    `json:"request"`
	Index        int       `json:"index"`
	OK           bool      `json:"ok"`
	Arrival      time.Time `json:"arrival"`
	PromptTokens int       `json:"prompt_tokens"`
	CachedTokens int       `json:"cached_tokens"`
	OutputTokens int       `json:"output_tokens"`
	// WritesMS is the time of each chunk, counted from Arrival.
	WritesMS []float64 `json:"writes_ms"`
}

// writeTimes are a sequence's chunk times, counted from the request's arrival.
type writeTimes struct {
	chunks      int
	first, last time.Duration
	allMS       []float64 // kept only for the truth file
}

// A recorder keeps the Truth, and writes Config.TruthFile.
type recorder struct {
	mu             sync.Mutex
	counts         Truth
	ttft, gap, itl histogram
	file           *os.File
	fileErr        error
}

func newRecorder(path string) (r *recorder, err error) {
	r = &recorder{ttft: newHistogram(), gap: newHistogram(), itl: newHistogram()}
	if path != "" {
		r.file, err = os.Create(path)
	}
	return r, err
}

func (r *recorder) update(change func(*Truth)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.counts)
}

func (r *recorder) started(arrival time.Time, running int) {
	r.update(func(t *Truth) {
		t.PeakRunning = max(t.PeakRunning, running)
		if t.FirstArrival.IsZero() {
			t.FirstArrival = arrival
		}
	})
}

func (r *recorder) wrote(w *writeTimes, at time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w.chunks == 0 {
		w.first = at
	} else {
		r.gap.record(at - w.last)
	}
	w.last = at
	w.chunks++
	r.counts.Chunks++
	if r.file != nil {
		w.allMS = append(w.allMS, milliseconds(at))
	}
}

func (r *recorder) ended(j *job, q *sequence, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file != nil && r.fileErr == nil {
		r.fileErr = json.NewEncoder(r.file).Encode(TruthLine{
			Request: j.number, Index: q.index, OK: ok, Arrival: j.arrival, WritesMS: q.writes.allMS,
			PromptTokens: q.promptTokens, CachedTokens: q.cachedTokens, OutputTokens: q.outputTokens,
		})
	}
	r.counts.LastEnd = time.Now()
	if !ok {
		r.counts.Failed++
		return
	}
	r.counts.Requests++
	r.counts.PromptTokens += q.promptTokens
	r.counts.CachedTokens += q.cachedTokens
	r.counts.OutputTokens += q.outputTokens
	if q.writes.chunks > 0 {
		r.ttft.record(q.writes.first)
	}
	if q.writes.chunks > 1 {
		r.itl.record((q.writes.last - q.writes.first) / time.Duration(q.outputTokens-1))
	}
}

func (r *recorder) report(reset bool) Truth {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.counts
	t.TTFT, t.Gap, t.ITL = r.ttft.percentiles(), r.gap.percentiles(), r.itl.percentiles()
	if reset {
		r.counts = Truth{}
		r.ttft.Reset()
		r.gap.Reset()
		r.itl.Reset()
	}
	return t
}

func (r *recorder) close() error {
	if r.file == nil {
		return nil
	}
	return errors.Join(r.fileErr, r.file.Close())
}

// Truth reports what the server has done.
func (s *Server) Truth() Truth { return s.truth.report(false) }

// ResetTruth reports what the server has done, and starts counting afresh.
func (s *Server) ResetTruth() Truth { return s.truth.report(true) }

func (s *Server) serveTruth(w http.ResponseWriter, r *http.Request) {
	report, _ := json.Marshal(s.truth.report(r.URL.Query().Get("reset") == "1")) // It holds no NaN.
	writeJSON(w, http.StatusOK, report)
}

// A histogram holds microseconds, up to a day.
type histogram struct{ *hdr.Histogram }

const longestTime = 24 * time.Hour

func newHistogram() histogram { return histogram{hdr.New(1, longestTime.Microseconds(), 4)} }

func (h histogram) record(d time.Duration) {
	_ = h.RecordValue(min(d, longestTime).Microseconds()) // In range, so it cannot fail.
}

func (h histogram) percentiles() *Percentiles {
	n := h.TotalCount()
	if n == 0 {
		return nil
	}
	// The library rounds a rank to the nearest, so it is given a whole one.
	at := func(percent int64) float64 {
		rank := (percent*n + 99) / 100
		return float64(h.ValueAtQuantile(100*float64(rank)/float64(n))) / 1e3
	}
	return &Percentiles{at(50), at(95), at(99)}
}
