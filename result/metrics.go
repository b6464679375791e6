package result

import (
	"math"
	"time"
)

// Names for the metrics that code refers to.
const (
	Throughput       MetricName = "aggregate_output_tok_s"
	SteadyThroughput MetricName = "steady_output_tok_s"
	Decode           MetricName = "decode_tok_s_per_req_p50"
	Prefill          MetricName = "prefill_tok_s_per_req_p50"

	TTFTP50  MetricName = "ttft_ms_p50"
	TTFTMean MetricName = "ttft_ms_geomean"
	TTFTP95  MetricName = "ttft_ms_p95"
	TTFTP99  MetricName = "ttft_ms_p99"
	TTFTMax  MetricName = "ttft_ms_max"
	ITLP50   MetricName = "itl_ms_p50"
	ITLMean  MetricName = "itl_ms_geomean"
	ITLP95   MetricName = "itl_ms_p95"
	ITLP99   MetricName = "itl_ms_p99"
	GapP50   MetricName = "chunk_gap_ms_p50"
	GapP95   MetricName = "chunk_gap_ms_p95"
	GapP99   MetricName = "chunk_gap_ms_p99"
	GapMax   MetricName = "chunk_gap_ms_max"
	E2EP50   MetricName = "e2e_ms_p50"
	E2EMean  MetricName = "e2e_ms_geomean"
	E2EP95   MetricName = "e2e_ms_p95"
	E2EP99   MetricName = "e2e_ms_p99"
	E2EMax   MetricName = "e2e_ms_max"

	ErrorRate    MetricName = "error_rate"
	Collapsed    MetricName = "collapsed_share"
	Looping      MetricName = "looping_share"
	Unanswered   MetricName = "unanswered_share"
	RequestRate  MetricName = "requests_per_s"
	AchievedRate MetricName = "achieved_rate"
	Goodput      MetricName = "goodput_req_s"
	Attainment   MetricName = "slo_attainment"

	BatchLatency MetricName = "batch_latency_s"
	LastTTFT     MetricName = "batch_last_ttft_ms"
	BatchInput   MetricName = "batch_input_tok_s"
	BatchOutput  MetricName = "batch_output_tok_s"
	BatchOverall MetricName = "batch_overall_tok_s"
	InputCost    MetricName = "usd_per_m_input"
	OutputCost   MetricName = "usd_per_m_output"

	PromptTokens   MetricName = "prompt_tokens_mean"
	OutputTokens   MetricName = "out_tokens_mean"
	TokensPerChunk MetricName = "tokens_per_chunk"
	CacheHitRate   MetricName = "cached_share"
	AcceptLength   MetricName = "spec_accept_len_req_mean"
	AcceptRate     MetricName = "spec_accept_rate"
	ServerPrefill  MetricName = "server_prefill_tok_s"
	ServerDecode   MetricName = "server_decode_tok_s"

	ServerAcceptBefore MetricName = "server_avg_accept_len_before"
	ServerAcceptAfter  MetricName = "server_avg_accept_len_after"
	ServerLastGen      MetricName = "server_last_gen_tok_s"
	ServerPromptTokens MetricName = "server_prompt_tokens"
	ServerCachedTokens MetricName = "server_cached_tokens"
	ServerPreemptions  MetricName = "server_preemptions"
	ServerQueue        MetricName = "server_queue_max"
	ServerKVUse        MetricName = "server_kv_use_max"

	Wall            MetricName = "wall_s"
	HeldConcurrency MetricName = "concurrency_held"
	ClientCPU       MetricName = "client_cpu_share"
	ReadLag         MetricName = "client_read_lag_ms_p99"
	SendLag         MetricName = "client_send_lag_ms_p99"
	Connect         MetricName = "connect_ms_p50"
)

// Metrics declares every metric, in the order in which they are shown. A new one needs only a row here, and its
// definition in docs/metrics.md.
var Metrics = []Metric{
	// Rates of tokens.
	derived(Throughput, "throughput", "tok/s", Higher, (*Stats).throughput).withMargin(0.05),
	derived(SteadyThroughput, "steady throughput", "tok/s", Higher,
		func(s *Stats) float64 { return s.Tally.Steady.Value() }),
	derived(Decode, "decode per request", "tok/s", Higher,
		func(s *Stats) float64 { return medianRate(s.Histograms.ITL, 1) }),
	derived(Prefill, "prefill per request", "tok/s", Higher,
		func(s *Stats) float64 { return medianRate(s.Histograms.Prefill, 1000) }),

	// Times of requests.
	percentileOf(TTFTP50, "TTFT p50", ttfts, 50).withMargin(0.10).with1msFloor(),
	derived(TTFTMean, "TTFT geomean", "ms", Lower, geometricMean(ttfts)),
	percentileOf(TTFTP95, "TTFT p95", ttfts, 95).with1msFloor(),
	percentileOf(TTFTP99, "TTFT p99", ttfts, 99).with1msFloor(),
	percentileOf(TTFTMax, "TTFT max", ttfts, 100),
	percentileOf(ITLP50, "ITL p50", itls, 50).withMargin(0.05),
	derived(ITLMean, "ITL geomean", "ms", Lower, geometricMean(itls)),
	percentileOf(ITLP95, "ITL p95", itls, 95),
	percentileOf(ITLP99, "ITL p99", itls, 99),
	percentileOf(GapP50, "gap p50", gaps, 50),
	percentileOf(GapP95, "gap p95", gaps, 95),
	percentileOf(GapP99, "gap p99", gaps, 99),
	percentileOf(GapMax, "gap max", gaps, 100),
	percentileOf(E2EP50, "end-to-end p50", e2es, 50),
	derived(E2EMean, "end-to-end geomean", "ms", Lower, geometricMean(e2es)),
	percentileOf(E2EP95, "end-to-end p95", e2es, 95),
	percentileOf(E2EP99, "end-to-end p99", e2es, 99),
	percentileOf(E2EMax, "end-to-end max", e2es, 100),

	// Outcomes and rates of requests.
	derived(ErrorRate, "failed requests", "share", Lower,
		func(s *Stats) float64 { return float64(s.NErrors) / float64(s.NRequests) }).withMargin(0.01),
	derived(Collapsed, "collapsed replies", "share", Lower,
		func(s *Stats) float64 { return s.Tally.Collapsed.Value() }),
	derived(Looping, "looping replies", "share", Lower, func(s *Stats) float64 { return s.Tally.Looping.Value() }),
	derived(Unanswered, "unanswered", "share", Lower, func(s *Stats) float64 { return s.Tally.Unanswered.Value() }),
	derived(RequestRate, "requests", "req/s", Higher, func(s *Stats) float64 { return s.perSecond(float64(s.NOK)) }),
	derived(AchievedRate, "sent", "req/s", Neutral, func(s *Stats) float64 { return s.Tally.Arrivals.Value() }),
	derived(Goodput, "goodput", "req/s", Higher,
		func(s *Stats) float64 { return s.Tally.SLO.Value() * s.Tally.SLO.Over / s.span() }),
	derived(Attainment, "SLO met", "share", Higher, func(s *Stats) float64 { return s.Tally.SLO.Value() }),

	// Batches and prices.
	derived(BatchLatency, "batch latency", "s", Lower, func(s *Stats) float64 { return s.Tally.BatchLatency.Value() }),
	derived(LastTTFT, "last TTFT", "ms", Lower,
		func(s *Stats) float64 { return 1000 * s.Tally.BatchPrefill.Over / s.Tally.BatchLatency.Over }).with1msFloor(),
	derived(BatchInput, "input", "tok/s", Higher,
		func(s *Stats) float64 { return positive(s.Tally.BatchPrefill.Value()) }),
	derived(BatchOutput, "output", "tok/s", Higher, func(s *Stats) float64 { return s.Tally.BatchDecode.Value() }),
	derived(BatchOverall, "overall", "tok/s", Higher, (*Stats).batchThroughput),
	derived(InputCost, "per million input", "USD", Lower,
		func(s *Stats) float64 { return s.pricePerMillion(s.Tally.BatchPrefill.Value()) }),
	derived(OutputCost, "per million output", "USD", Lower, (*Stats).outputPrice),

	// The work done, and what replies say of it.
	derived(PromptTokens, "prompt", "tok", Neutral, func(s *Stats) float64 { return s.Tally.Prompt.Value() }),
	derived(OutputTokens, "output", "tok", Neutral,
		func(s *Stats) float64 { return float64(s.Tally.OutputTokens) / float64(s.NOK) }),
	derived(TokensPerChunk, "per chunk", "tok", Neutral,
		func(s *Stats) float64 { return float64(s.Tally.OutputTokens) / float64(s.Tally.Chunks) }),
	derived(CacheHitRate, "cache hits", "share", Neutral, func(s *Stats) float64 { return s.Tally.Cached.Value() }),
	derived(AcceptLength, "accept length", "tok", Higher,
		func(s *Stats) float64 { return s.Tally.AcceptLength.Value() }),
	derived(AcceptRate, "drafts accepted", "share", Higher, func(s *Stats) float64 { return s.Tally.Drafts.Value() }),
	derived(ServerPrefill, "server prefill", "tok/s", Higher,
		func(s *Stats) float64 { return s.Tally.ServerPrefill.Value() }),
	derived(ServerDecode, "server decode", "tok/s", Higher,
		func(s *Stats) float64 { return s.Tally.ServerDecode.Value() }),

	// The server's own gauges and counters.
	reported(ServerAcceptBefore, "server accept before", "tok", Neutral),
	reported(ServerAcceptAfter, "server accept after", "tok", Neutral),
	reported(ServerLastGen, "server last gen", "tok/s", Higher),
	reported(ServerPromptTokens, "server prompt", "tok", Neutral),
	reported(ServerCachedTokens, "server cached", "tok", Neutral),
	reported(ServerPreemptions, "preemptions", "", Neutral),
	reported(ServerQueue, "longest queue", "", Neutral).asPeak(),
	reported(ServerKVUse, "peak KV use", "share", Neutral).asPeak(),

	// The round and the client.
	derived(Wall, "wall time", "s", Neutral, func(s *Stats) float64 { return s.Tally.WallS }),
	derived(HeldConcurrency, "in flight", "", Neutral,
		func(s *Stats) float64 { return s.Tally.InFlightS / s.Tally.WallS }),
	derived(ClientCPU, "client CPU", "share", Neutral, func(s *Stats) float64 { return s.Tally.ClientCPU.Value() }),
	derived(ReadLag, "read lag p99", "ms", Neutral,
		func(s *Stats) float64 { return percentile(s.Histograms.ReadLag, 99) }),
	derived(SendLag, "send lag p99", "ms", Neutral,
		func(s *Stats) float64 { return percentile(s.Histograms.SendLag, 99) }),
	derived(Connect, "connect p50", "ms", Neutral,
		func(s *Stats) float64 { return percentile(s.Histograms.Connect, 50) }),
}

// The distributions of the server's times. A row of Metrics adds the Percent.
var (
	ttfts = Percentile{In: func(s *Stats) Histogram { return s.Histograms.TTFT }}
	itls  = Percentile{In: func(s *Stats) Histogram { return s.Histograms.ITL }}
	gaps  = Percentile{In: func(s *Stats) Histogram { return s.Histograms.ChunkGap }, OfGaps: true}
	e2es  = Percentile{In: func(s *Stats) Histogram { return s.Histograms.E2E }}
)

func percentile(h Histogram, percent float64) float64 {
	if h.IsZero() {
		return math.NaN()
	}
	return Millis(h.Percentile(percent))
}

// geometricMean is a mean that moves with every request's relative change, even one that no percentile lands on.
func geometricMean(of Percentile) func(*Stats) float64 {
	return func(s *Stats) float64 {
		h, sum := of.In(s), 0.0
		for d, count := range h.Buckets {
			sum += float64(count) * math.Log(Millis(max(d, time.Microsecond)))
		}
		return math.Exp(sum / float64(h.Count()))
	}
}

// medianRate is the nearest-rank median of tokens per second, given the times that so many tokens took.
// Rates sort the other way round, so the rank counts from the top.
func medianRate(h Histogram, tokens float64) float64 {
	return tokens / h.atRank(h.Count()+1-h.rank(50)).Seconds()
}

func (s *Stats) throughput() float64 { return s.perSecond(float64(s.Tally.OutputTokens)) }

func (s *Stats) batchThroughput() float64 {
	return (positive(s.Tally.BatchPrefill.Sum) + float64(s.Tally.OutputTokens)) / s.Tally.BatchLatency.Sum
}

// perSecond is "not measured", rather than zero, if nothing succeeded.
func (s *Stats) perSecond(amount float64) float64 {
	if s.NOK == 0 {
		return math.NaN()
	}
	return amount / s.span()
}

// span is the time that rates are taken over. It includes the interval after a schedule's
// last arrival, without which one quick request would make a high rate.
func (s *Stats) span() float64 { return max(s.Tally.WallS, s.Tally.OfferedS) }

// outputPrice charges a batch's output only for the time after its prefill, which the price of input covers.
func (s *Stats) outputPrice() float64 {
	if s.Tally.BatchLatency.Over > 0 {
		return s.pricePerMillion(s.Tally.BatchDecode.Value())
	}
	return s.pricePerMillion(s.throughput())
}

func (s *Stats) pricePerMillion(tokensPerSecond float64) float64 {
	return 1e6 * positive(s.Tally.CostPerHour) / (tokensPerSecond * time.Hour.Seconds())
}

// positive turns zero into "not measured".
func positive(v float64) float64 {
	if v > 0 {
		return v
	}
	return math.NaN()
}
