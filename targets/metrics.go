package targets

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/tidwall/gjson"

	"screen/internal/lists"
	"screen/result"
)

// A metricsPage is one scrape of /metrics, by name without the server's prefix.
type metricsPage map[string]*dto.MetricFamily

// scrape returns the metrics of the whole server. A router with several workers has none: each page is another's.
func (t *Target) scrape(ctx context.Context) metricsPage {
	if t.hasSeveralWorkers() {
		return nil
	}
	return t.scrapeAny(ctx)
}

// scrapeAny returns nil if it gets no metrics. It stops asking a server that has never had any and has twice denied it.
func (t *Target) scrapeAny(ctx context.Context) metricsPage {
	if !t.hasMetrics && t.metricsDenials > 1 || t.family == &ollamaFamily {
		return nil
	}
	text, err := t.probe(ctx, "/metrics"+t.modelQuery, nil)
	// Comments are dropped so that every sample parses as untyped, and buckets because they are most of the page.
	var samples bytes.Buffer
	for line := range bytes.Lines(text) {
		prefix, sample, _ := bytes.Cut(line, []byte(":"))
		known := slices.Contains([]string{"llamacpp", "vllm", "sglang"}, string(prefix))
		if known && !bytes.Contains(sample, []byte("_bucket{")) {
			samples.Write(bytes.TrimSpace(sample))
			samples.WriteByte('\n')
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, _ := parser.TextToMetricFamilies(&samples) // what was read before an error is good
	if len(families) == 0 {
		if err == nil || isFinal(err) || statusOf(err) == http.StatusNotImplemented || errors.Is(err, ErrNoAnswer) {
			t.metricsDenials++
		}
		return nil
	}
	t.hasMetrics = true
	return families
}

// sum adds the label sets of the first of names that the page has.
func (p metricsPage) sum(names ...string) (total float64, sets int) {
	for _, name := range names {
		samples := p[name].GetMetric()
		// With priority scheduling, SGLang gives a total beside the share of each priority.
		totals := lists.Filter(samples, func(m *dto.Metric) bool { return label(m, "priority") == "" })
		if len(totals) > 0 {
			samples = totals
		}
		for _, m := range samples {
			total += m.GetUntyped().GetValue()
			sets++
		}
		if sets > 0 {
			break
		}
	}
	return total, sets
}

// label returns the value of a sample's label, or "".
func label(sample *dto.Metric, name string) string {
	for _, pair := range sample.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}

// A Watch follows the server's own statistics through one round. Its methods must not run at the same time.
type Watch struct {
	target *Target
	before metricsPage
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
	used, sets := p.sum("kv_cache_usage_perc", "gpu_cache_usage_perc", "token_usage", "kv_cache_usage_ratio")
	if sets > 0 {
		w.values.Set(result.ServerKVUse, max(used/float64(sets), w.values[result.ServerKVUse]))
	}
}

// Finish takes the readings after the round and records them all in it. The server's counters fill in what the
// requests' own usage did not give.
func (w *Watch) Finish(ctx context.Context, round *result.Round) {
	after := w.target.scrape(ctx)
	increase := func(names ...string) (float64, bool) {
		was, _ := w.before.sum(names...)
		is, sets := after.sum(names...)
		return is - was, w.before != nil && sets > 0 && is >= was
	}
	prompt, hasPrompt := increase("prompt_tokens_total")
	cached, hasCached := increase("prompt_tokens_cached_total", "cached_tokens_total", "prefix_cache_hits_total")
	if w.target.family == &llamaFamily {
		prompt += cached // it counts only the uncached
	}
	tally := &round.Tally
	if hasPrompt {
		w.values.Set(result.ServerPromptTokens, prompt)
	}
	if hasCached {
		w.values.Set(result.ServerCachedTokens, cached)
		// SGLang leaves a count of zero out of usage, so the requests that give one are no fair sample.
		if tally.Cached.Over < tally.Prompt.Sum && prompt > 0 {
			tally.Cached = result.Ratio{Sum: cached, Over: prompt}
		}
	}
	if preemptions, ok := increase("num_preemptions_total", "num_retracted_requests_total"); ok {
		w.values.Set(result.ServerPreemptions, preemptions)
	}
	accepted, _ := increase("spec_decode_num_accepted_tokens_total")
	if drafted, _ := increase("spec_decode_num_draft_tokens_total"); drafted > 0 && tally.Drafts.Over == 0 {
		tally.Drafts.Add(accepted, drafted)
	}
	if steps, _ := increase("spec_decode_num_drafts_total"); steps > 0 && tally.AcceptLength.Over == 0 {
		tally.AcceptLength.Add(1+accepted/steps, 1)
	}
	states := w.readState(ctx, result.ServerAcceptAfter)
	// SGLang's figure is for its latest window of steps. Only after two of them does one lie wholly within the batch.
	steps := float64(tally.OutputTokens) / float64(max(1, round.NOK))
	if tally.AcceptLength.Over > 0 {
		steps /= tally.AcceptLength.Value()
	}
	if round.Cell.Load.LevelOf(result.Batched) > 0 && steps > float64(2*w.target.stepsPerReport) {
		w.setMean(result.ServerLastGen, states.Get("#.last_gen_throughput"))
	}
	round.Values = w.values
}

// readState reads SGLang's live state and records its running accept length under name.
func (w *Watch) readState(ctx context.Context, name result.MetricName) gjson.Result {
	if w.target.infoPath == "" {
		return gjson.Result{}
	}
	states := w.target.get(ctx, w.target.infoPath).Get("internal_states")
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
