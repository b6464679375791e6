package targets

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strconv"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/tidwall/gjson"

	"screen/result"
)

// A page is a scrape of /metrics, by name without the server's prefix.
type page map[string]*dto.MetricFamily

// availability is what is known of a server's metrics.
type availability struct {
	seen bool
	// denials counts the scrapes that said there are none, or that hung.
	denials int
}

// scrape returns nil if it gets no metrics. It gives up asking only of a server that has never had any.
func (t *Target) scrape(ctx context.Context) page {
	if !t.metrics.seen && t.metrics.denials > 1 || t.family == &ollamaFamily {
		return nil
	}
	text, err := t.probe(ctx, "/metrics", nil)
	// Without comments every sample is untyped, and buckets are most of the page.
	var samples bytes.Buffer
	for line := range bytes.Lines(text) {
		prefix, sample, _ := bytes.Cut(line, []byte(":"))
		if known := string(prefix); (known == "llamacpp" || known == "vllm" || known == "sglang") && !bytes.Contains(sample, []byte("_bucket{")) {
			samples.Write(bytes.TrimSpace(sample))
			samples.WriteByte('\n')
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, _ := parser.TextToMetricFamilies(&samples) // what was read before an error is good
	if len(families) == 0 {
		refusal, refused := errors.AsType[*Refusal](err)
		denied := refused && (refusal.Final() || refusal.Status == http.StatusNotImplemented)
		if err == nil || denied || errors.Is(err, ErrNoAnswer) {
			t.metrics.denials++
		}
		return nil
	}
	t.metrics.seen = true
	return families
}

// sum adds the label sets of the first of names that the page has.
func (p page) sum(names ...string) (total float64, sets int) {
	for _, name := range names {
		for _, m := range p[name].GetMetric() {
			total += m.GetUntyped().GetValue()
			sets++
		}
		if sets > 0 {
			break
		}
	}
	return total, sets
}

func (p page) kvTokens() int {
	for _, m := range p["cache_config_info"].GetMetric() {
		for _, label := range m.GetLabel() {
			if label.GetName() == "kv_cache_size_tokens" {
				tokens, _ := strconv.Atoi(label.GetValue())
				return tokens
			}
		}
	}
	return 0
}

// Running returns how many requests vLLM is generating for. SGLang's like gauge lags too far behind.
func (t *Target) Running(ctx context.Context) (requests float64, known bool) {
	requests, sets := t.scrape(ctx).sum("num_requests_running")
	return requests, sets > 0
}

// HasFewSlots reports a server that hides its slots, but is known to have only a few.
func (t *Target) HasFewSlots() bool { return t.family == &ollamaFamily }

// A Watch follows the server's own statistics through one round. Its methods
// must not run at the same time.
type Watch struct {
	target *Target
	before page
	values result.Values
}

// Watch takes the readings before a round.
func (t *Target) Watch(ctx context.Context) *Watch {
	w := &Watch{t, t.scrape(ctx), result.Values{}}
	w.readState(ctx, result.ServerAcceptBefore)
	return w
}

// Sample reads the gauges while the round runs.
func (w *Watch) Sample(ctx context.Context) {
	p := w.target.scrape(ctx)
	if queued, sets := p.sum("requests_deferred", "num_requests_waiting", "num_queue_reqs"); sets > 0 {
		w.values.Set(result.ServerQueue, max(queued, w.values[result.ServerQueue]))
	}
	if used, sets := p.sum("kv_cache_usage_perc", "gpu_cache_usage_perc", "token_usage", "kv_cache_usage_ratio"); sets > 0 {
		w.values.Set(result.ServerKVUse, max(used/float64(sets), w.values[result.ServerKVUse]))
	}
}

// Finish takes the readings after the round and adds all to it. Counters fill
// in for what the requests' own usage did not give.
func (w *Watch) Finish(ctx context.Context, round *result.Round) {
	after := w.target.scrape(ctx)
	grown := func(names ...string) (float64, bool) {
		was, _ := w.before.sum(names...)
		is, sets := after.sum(names...)
		return is - was, w.before != nil && sets > 0 && is >= was
	}
	prompt, hasPrompt := grown("prompt_tokens_total")
	cached, hasCached := grown("prompt_tokens_cached_total", "cached_tokens_total", "prefix_cache_hits_total")
	if w.target.family == &llamaFamily {
		prompt += cached // it counts only the uncached
	}
	tally := &round.Tally
	if hasPrompt {
		w.values.Set(result.ServerPromptTokens, prompt)
	}
	if hasCached {
		w.values.Set(result.ServerCachedTokens, cached)
		// SGLang leaves a count of zero out of usage, so a part of the requests is no sample.
		if tally.Cached.Over < tally.Prompt.Sum && prompt > 0 {
			tally.Cached = result.Ratio{Sum: cached, Over: prompt}
		}
	}
	if preemptions, ok := grown("num_preemptions_total", "num_retracted_requests_total"); ok {
		w.values.Set(result.ServerPreemptions, preemptions)
	}
	accepted, _ := grown("spec_decode_num_accepted_tokens_total")
	if drafted, _ := grown("spec_decode_num_draft_tokens_total"); drafted > 0 && tally.Drafts.Over == 0 {
		tally.Drafts.Add(accepted, drafted)
	}
	if steps, _ := grown("spec_decode_num_drafts_total"); steps > 0 && tally.AcceptLength.Over == 0 {
		tally.AcceptLength.Add(1+accepted/steps, 1)
	}
	if states := w.readState(ctx, result.ServerAcceptAfter); int(round.Cell.Load.LevelOf(result.Batched)) > 0 {
		w.setMean(result.ServerLastGen, states.Get("#.last_gen_throughput"))
	}
	round.Values = w.values
}

// readState reads SGLang's live state and records its running accept length under name.
func (w *Watch) readState(ctx context.Context, name result.MetricName) gjson.Result {
	if w.target.infoPath == "" {
		return gjson.Result{}
	}
	info := w.target.get(ctx, w.target.infoPath)
	states := info.Get("internal_states")
	w.setMean(name, states.Get("#.avg_spec_accept_length"))
	return states
}

func (w *Watch) setMean(name result.MetricName, perReplica gjson.Result) {
	var mean result.Ratio
	for _, value := range perReplica.Array() {
		if value.Num > 0 {
			mean.Add(value.Num, 1)
		}
	}
	w.values.Set(name, mean.Value())
}
