package result

import (
	"math"
	"time"
)

// The metrics that code refers to by name.
const (
	Wall             MetricName = "wall_s"
	Throughput       MetricName = "aggregate_output_tok_s"
	SteadyThroughput MetricName = "steady_output_tok_s"
	RequestRate      MetricName = "requests_per_s"
	AchievedRate     MetricName = "achieved_rate"
	Decode           MetricName = "decode_tok_s_per_req_p50"
	Prefill          MetricName = "prefill_tok_s_per_req_p50"
	TTFTP50          MetricName = "ttft_ms_p50"
	TTFTMean         MetricName = "ttft_ms_geomean"
	TTFTP95          MetricName = "ttft_ms_p95"
	TTFTP99          MetricName = "ttft_ms_p99"
	TTFTMax          MetricName = "ttft_ms_max"
	ITLP50           MetricName = "itl_ms_p50"
	ITLMean          MetricName = "itl_ms_geomean"
	ITLP95           MetricName = "itl_ms_p95"
	ITLP99           MetricName = "itl_ms_p99"
	GapP50           MetricName = "chunk_gap_ms_p50"
	GapP95           MetricName = "chunk_gap_ms_p95"
	GapP99           MetricName = "chunk_gap_ms_p99"
	GapMax           MetricName = "chunk_gap_ms_max"
	E2EP50           MetricName = "e2e_ms_p50"
	E2EMean          MetricName = "e2e_ms_geomean"
	E2EP95           MetricName = "e2e_ms_p95"
	E2EP99           MetricName = "e2e_ms_p99"
	E2EMax           MetricName = "e2e_ms_max"
	ErrorRate        MetricName = "error_rate"
	Collapsed        MetricName = "collapsed_share"
	Looping          MetricName = "looping_share"
	Unanswered       MetricName = "unanswered_share"
	Goodput          MetricName = "goodput_req_s"
	Attainment       MetricName = "slo_attainment"
	OutputTokens     MetricName = "out_tokens_mean"
	PromptTokens     MetricName = "prompt_tokens_mean"
	TokensPerChunk   MetricName = "tokens_per_chunk"
	CacheHitRate     MetricName = "cached_share"
	AcceptLength     MetricName = "spec_accept_len_req_mean"
	AcceptRate       MetricName = "spec_accept_rate"

	BatchLatency MetricName = "batch_latency_s"
	LastTTFT     MetricName = "batch_last_ttft_ms"
	BatchInput   MetricName = "batch_input_tok_s"
	BatchOutput  MetricName = "batch_output_tok_s"
	BatchOverall MetricName = "batch_overall_tok_s"
	InputCost    MetricName = "usd_per_m_input"
	OutputCost   MetricName = "usd_per_m_output"

	ServerPrefill      MetricName = "server_prefill_tok_s"
	ServerDecode       MetricName = "server_decode_tok_s"
	ServerAcceptBefore MetricName = "server_avg_accept_len_before"
	ServerAcceptAfter  MetricName = "server_avg_accept_len_after"
	ServerLastGen      MetricName = "server_last_gen_tok_s"
	ServerPromptTokens MetricName = "server_prompt_tokens"
	ServerCachedTokens MetricName = "server_cached_tokens"
	ServerPreemptions  MetricName = "server_preemptions"
	ServerQueue        MetricName = "server_queue_max"
	ServerKVUse        MetricName = "server_kv_use_max"

	HeldConcurrency MetricName = "concurrency_held"
	ClientCPU       MetricName = "client_cpu_share"
	ReadLag         MetricName = "client_read_lag_ms_p99"
	SendLag         MetricName = "client_send_lag_ms_p99"
	Connect         MetricName = "connect_ms_p50"
)

// Metrics declares every metric, in the order in which they are shown.
var Metrics = []Metric{
	{Throughput, "throughput", "tok/s", Higher, 0.05, 0, func(r *Stats) float64 { return r.perSecond(float64(r.Tally.OutputTokens)) }},
	{SteadyThroughput, "steady throughput", "tok/s", Higher, 0, 0, func(r *Stats) float64 { return r.Tally.Steady.Value() }},
	{Decode, "decode per request", "tok/s", Higher, 0, 0, func(r *Stats) float64 { return medianRate(r.Histograms.ITL, 1) }},
	{Prefill, "prefill per request", "tok/s", Higher, 0, 0, func(r *Stats) float64 { return medianRate(r.Histograms.Prefill, 1000) }},
	{TTFTP50, "TTFT p50", "ms", Lower, 0.10, 1, Percentiles[TTFTP50].compute},
	{TTFTMean, "TTFT geomean", "ms", Lower, 0, 0, func(r *Stats) float64 { return geometricMean(r.Histograms.TTFT) }},
	{TTFTP95, "TTFT p95", "ms", Lower, 0, 1, Percentiles[TTFTP95].compute},
	{TTFTP99, "TTFT p99", "ms", Lower, 0, 1, Percentiles[TTFTP99].compute},
	{TTFTMax, "TTFT max", "ms", Lower, 0, 0, Percentiles[TTFTMax].compute},
	{ITLP50, "ITL p50", "ms", Lower, 0.05, 0, Percentiles[ITLP50].compute},
	{ITLMean, "ITL geomean", "ms", Lower, 0, 0, func(r *Stats) float64 { return geometricMean(r.Histograms.ITL) }},
	{ITLP95, "ITL p95", "ms", Lower, 0, 0, Percentiles[ITLP95].compute},
	{ITLP99, "ITL p99", "ms", Lower, 0, 0, Percentiles[ITLP99].compute},
	{GapP50, "gap p50", "ms", Lower, 0, 0, Percentiles[GapP50].compute},
	{GapP95, "gap p95", "ms", Lower, 0, 0, Percentiles[GapP95].compute},
	{GapP99, "gap p99", "ms", Lower, 0, 0, Percentiles[GapP99].compute},
	{GapMax, "gap max", "ms", Lower, 0, 0, Percentiles[GapMax].compute},
	{E2EP50, "end-to-end p50", "ms", Lower, 0, 0, Percentiles[E2EP50].compute},
	{E2EMean, "end-to-end geomean", "ms", Lower, 0, 0, func(r *Stats) float64 { return geometricMean(r.Histograms.E2E) }},
	{E2EP95, "end-to-end p95", "ms", Lower, 0, 0, Percentiles[E2EP95].compute},
	{E2EP99, "end-to-end p99", "ms", Lower, 0, 0, Percentiles[E2EP99].compute},
	{E2EMax, "end-to-end max", "ms", Lower, 0, 0, Percentiles[E2EMax].compute},
	{ErrorRate, "failed requests", "share", Lower, 0.01, 0, func(r *Stats) float64 { return float64(r.NErrors) / float64(r.NRequests) }},
	{Collapsed, "collapsed replies", "share", Lower, 0, 0, func(r *Stats) float64 { return r.Tally.Collapsed.Value() }},
	{Looping, "looping replies", "share", Lower, 0, 0, func(r *Stats) float64 { return r.Tally.Looping.Value() }},
	{Unanswered, "unanswered", "share", Lower, 0, 0, func(r *Stats) float64 { return r.Tally.Unanswered.Value() }},
	{RequestRate, "requests", "req/s", Higher, 0, 0, func(r *Stats) float64 { return r.perSecond(float64(r.NOK)) }},
	{AchievedRate, "sent", "req/s", Neutral, 0, 0, func(r *Stats) float64 { return r.Tally.Arrivals.Value() }},
	{Goodput, "goodput", "req/s", Higher, 0, 0, func(r *Stats) float64 { return r.Tally.SLO.Value() * r.Tally.SLO.Over / r.span() }},
	{Attainment, "SLO met", "share", Higher, 0, 0, func(r *Stats) float64 { return r.Tally.SLO.Value() }},

	{BatchLatency, "batch latency", "s", Lower, 0, 0, func(r *Stats) float64 { return r.Tally.BatchLatency.Value() }},
	{LastTTFT, "last TTFT", "ms", Lower, 0, 1, func(r *Stats) float64 { return 1000 * r.Tally.BatchPrefill.Over / r.Tally.BatchLatency.Over }},
	{BatchInput, "input", "tok/s", Higher, 0, 0, func(r *Stats) float64 { return positive(r.Tally.BatchPrefill.Value()) }},
	{BatchOutput, "output", "tok/s", Higher, 0, 0, func(r *Stats) float64 { return r.Tally.BatchDecode.Value() }},
	{BatchOverall, "overall", "tok/s", Higher, 0, 0, func(r *Stats) float64 {
		return (positive(r.Tally.BatchPrefill.Sum) + float64(r.Tally.OutputTokens)) / r.Tally.BatchLatency.Sum
	}},
	{InputCost, "per million input", "USD", Lower, 0, 0, func(r *Stats) float64 { return r.perMillion(r.Tally.BatchPrefill.Value()) }},
	{OutputCost, "per million output", "USD", Lower, 0, 0, func(r *Stats) float64 {
		if r.Tally.BatchLatency.Over > 0 {
			return r.perMillion(r.Tally.BatchDecode.Value())
		}
		return r.perMillion(r.perSecond(float64(r.Tally.OutputTokens)))
	}},

	{PromptTokens, "prompt", "tok", Neutral, 0, 0, func(r *Stats) float64 { return r.Tally.Prompt.Value() }},
	{OutputTokens, "output", "tok", Neutral, 0, 0, func(r *Stats) float64 { return float64(r.Tally.OutputTokens) / float64(r.NOK) }},
	{TokensPerChunk, "per chunk", "tok", Neutral, 0, 0, func(r *Stats) float64 { return float64(r.Tally.OutputTokens) / float64(r.Tally.Chunks) }},
	{CacheHitRate, "cache hits", "share", Neutral, 0, 0, func(r *Stats) float64 { return r.Tally.Cached.Value() }},
	{AcceptLength, "accept length", "tok", Higher, 0, 0, func(r *Stats) float64 { return r.Tally.AcceptLength.Value() }},
	{AcceptRate, "drafts accepted", "share", Higher, 0, 0, func(r *Stats) float64 { return r.Tally.Drafts.Value() }},

	{ServerPrefill, "server prefill", "tok/s", Higher, 0, 0, func(r *Stats) float64 { return r.Tally.ServerPrefill.Value() }},
	{ServerDecode, "server decode", "tok/s", Higher, 0, 0, func(r *Stats) float64 { return r.Tally.ServerDecode.Value() }},
	{ServerAcceptBefore, "server accept before", "tok", Neutral, 0, 0, nil},
	{ServerAcceptAfter, "server accept after", "tok", Neutral, 0, 0, nil},
	{ServerLastGen, "server last gen", "tok/s", Higher, 0, 0, nil},
	{ServerPromptTokens, "server prompt", "tok", Neutral, 0, 0, nil},
	{ServerCachedTokens, "server cached", "tok", Neutral, 0, 0, nil},
	{ServerPreemptions, "preemptions", "", Neutral, 0, 0, nil},
	{ServerQueue, "longest queue", "", Neutral, 0, 0, nil},
	{ServerKVUse, "peak KV use", "share", Neutral, 0, 0, nil},

	{Wall, "wall time", "s", Neutral, 0, 0, func(r *Stats) float64 { return r.Tally.WallS }},
	{HeldConcurrency, "in flight", "", Neutral, 0, 0, func(r *Stats) float64 { return r.Tally.InFlightS / r.Tally.WallS }},
	{ClientCPU, "client CPU", "share", Neutral, 0, 0, func(r *Stats) float64 { return r.Tally.ClientCPU.Value() }},
	{ReadLag, "read lag p99", "ms", Neutral, 0, 0, func(r *Stats) float64 { return percentile(r.Histograms.ReadLag, 99) }},
	{SendLag, "send lag p99", "ms", Neutral, 0, 0, func(r *Stats) float64 { return percentile(r.Histograms.SendLag, 99) }},
	{Connect, "connect p50", "ms", Neutral, 0, 0, func(r *Stats) float64 { return percentile(r.Histograms.Connect, 50) }},
}

func percentile(h Histogram, percent float64) float64 {
	if h.IsZero() {
		return math.NaN()
	}
	return Millis(h.Percentile(percent))
}

// geometricMean moves with every request's relative change, also one that no percentile lands on.
func geometricMean(h Histogram) float64 {
	sum := 0.0
	for d, count := range h.Buckets {
		sum += float64(count) * math.Log(Millis(max(d, time.Microsecond)))
	}
	return math.Exp(sum / float64(h.Count()))
}

// medianRate is the nearest-rank median of the rates at which tokens take the
// times in h. Rates sort the other way round, so the rank counts from the top.
func medianRate(h Histogram, tokens float64) float64 {
	return tokens / h.atRank(h.Count()+1-h.rank(50)).Seconds()
}

// perSecond leaves a round in which nothing succeeded without a rate.
func (r *Stats) perSecond(amount float64) float64 {
	if r.NOK == 0 {
		return math.NaN()
	}
	return amount / r.span()
}

// span is the time that rates are taken over. A schedule's last arrival is followed by
// an interval like any other, without which one quick request would make a high rate.
func (r *Stats) span() float64 { return max(r.Tally.WallS, r.Tally.OfferedS) }

func (r *Stats) perMillion(tokensPerSecond float64) float64 {
	return 1e6 * positive(r.Tally.CostPerHour) / (tokensPerSecond * time.Hour.Seconds())
}

func positive(v float64) float64 {
	if v > 0 {
		return v
	}
	return math.NaN()
}
