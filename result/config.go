package result

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Workload is what, beside their cells, two runs must share to be comparable.
type Workload struct {
	API string `json:"api,omitempty"`
	// Data is the digest of a dataset, a trace or a literal prompt.
	Data string `json:"data,omitempty"`
	// Rounds is Walking if each round of a cell sends other rows or lengths than the one before.
	Rounds       string  `json:"rounds,omitempty"`
	Seed         uint64  `json:"seed"`
	NumRequests  int     `json:"num_requests"`
	DurationS    float64 `json:"duration,omitempty"`
	Arrival      string  `json:"arrival,omitempty"`
	MaxInflight  int     `json:"max_inflight,omitempty"`
	Turns        int     `json:"turns,omitempty"`
	Speed        float64 `json:"speed,omitempty"`
	NoTag        bool    `json:"no_tag,omitempty"`
	CacheHitRate float64 `json:"cache_hit_rate,omitempty"`
	SharedPrefix int     `json:"shared_prefix,omitempty"`
	PrefixGroups int     `json:"prefix_groups,omitempty"`
	FlushCache   bool    `json:"flush_cache,omitempty"`
	Image        string  `json:"image,omitempty"`
	// OneWave says that each stream of a closed loop sent one request a round.
	OneWave bool `json:"one_wave,omitempty"`
}

// Walking marks a workload whose rounds go on through the data, rather than repeat its start.
// Two runs still send the same prompts in rounds of the same cell and Repeat.
const Walking = "walking"

// UsesCache reports that the workload is meant to hit the server's prefix cache.
func (w Workload) UsesCache() bool {
	replaysTrace := w.Speed > 0
	return w.CacheHitRate > 0 || w.SharedPrefix > 0 || w.FlushCache || replaysTrace || w.Turns > 1 || w.NoTag
}

// Config is how a run was asked for. What is not Workload is set-up, which may
// differ between two runs. It holds no secret.
type Config struct {
	Workload
	BaseURL     string          `json:"base_url,omitempty"`
	Model       string          `json:"model,omitempty"`
	Serve       string          `json:"serve,omitempty"`
	Temperature float64         `json:"temperature"`
	TopP        *float64        `json:"top_p"`
	ExtraBody   json.RawMessage `json:"extra_body,omitempty"`
	Warmup      int             `json:"warmup"`
	Repeat      int             `json:"repeat"`
	TimeoutS    float64         `json:"timeout,omitempty"`
	SLO         SLO             `json:"slo,omitzero"`
	// Sized says that the sizes were fitted to the server, and BudgetS is the time that a sweep was given, if any.
	Sized   bool    `json:"sized,omitempty"`
	BudgetS float64 `json:"budget,omitempty"`
	// Reduced says that this made them smaller than usual.
	Reduced bool `json:"reduced,omitempty"`
	// NoMinTokens says that screen added no min_tokens to the requests. That field slows vLLM and SGLang.
	NoMinTokens bool `json:"no_min_tokens,omitempty"`
	// OrderedSlots says that llama.cpp's slots were put in order for each round, and that one request led its wave.
	OrderedSlots bool `json:"ordered_slots,omitempty"`
}

// An SLO limits the times of one request, in milliseconds. Zero is no limit.
type SLO struct {
	TTFT float64 `json:"ttft_ms,omitempty"`
	ITL  float64 `json:"itl_ms,omitempty"`
	E2E  float64 `json:"e2e_ms,omitempty"`
}

// String writes the limits as users type them, such as "ttft:500ms,itl:50ms".
func (s SLO) String() string {
	names := []string{"ttft", "itl", "e2e"}
	var limits []string
	for i, ms := range []float64{s.TTFT, s.ITL, s.E2E} {
		if ms > 0 {
			limits = append(limits, fmt.Sprintf("%s:%gms", names[i], ms))
		}
	}
	return strings.Join(limits, ",")
}

// MetBy reports whether a request succeeded within every limit.
func (s SLO) MetBy(r *Request) bool {
	if r.Error != "" || r.TTFT == nil && s.TTFT != 0 { // a first token that never came was not in time
		return false
	}
	within := func(ms *float64, limit float64) bool { return limit == 0 || ms == nil || *ms <= limit }
	return within(r.TTFT, s.TTFT) && within(r.ITL, s.ITL) && within(r.E2E, s.E2E)
}
