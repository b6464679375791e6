package result

import (
	"math"
	"time"
)

// A metric needs only its declaration in this file, and its definition in docs/metrics.md. Metrics are shown in the
// order in which they are initialised, so a declaration must not use a variable that comes after it.

// The distributions of the server's times. The declaration of a metric adds the Percent.
var (
	ttfts = Percentile{In: func(s *Stats) Histogram { return s.Histograms.TTFT }}
	itls  = Percentile{In: func(s *Stats) Histogram { return s.Histograms.ITL }}
	gaps  = Percentile{In: func(s *Stats) Histogram { return s.Histograms.ChunkGap }, OfGaps: true}
	e2es  = Percentile{In: func(s *Stats) Histogram { return s.Histograms.E2E }}
)

// Rates of tokens.

var Throughput = metric("aggregate_output_tok_s", "throughput", "tok/s", Higher).withMargin(0.05).
	from((*Stats).throughput)
var SteadyThroughput = metric("steady_output_tok_s", "steady throughput", "tok/s", Higher).
	from(func(s *Stats) float64 { return s.Tally.Steady.Value() })
var Decode = metric("decode_tok_s_per_req_p50", "decode per request", "tok/s", Higher).
	from(func(s *Stats) float64 { return medianRate(s.Histograms.ITL, 1) })
var Prefill = metric("prefill_tok_s_per_req_p50", "prefill per request", "tok/s", Higher).
	from(func(s *Stats) float64 { return medianRate(s.Histograms.Prefill, 1000) })

// Times of requests.
var (
	TTFTP50  = metric("ttft_ms_p50", "TTFT p50", "ms", Lower).withMargin(0.10).floor1ms().fromPercentile(50, ttfts)
	TTFTMean = metric("ttft_ms_geomean", "TTFT geomean", "ms", Lower).from(geometricMean(ttfts))
	TTFTP95  = metric("ttft_ms_p95", "TTFT p95", "ms", Lower).floor1ms().fromPercentile(95, ttfts)
	TTFTP99  = metric("ttft_ms_p99", "TTFT p99", "ms", Lower).floor1ms().fromPercentile(99, ttfts)
	TTFTMax  = metric("ttft_ms_max", "TTFT max", "ms", Lower).fromPercentile(100, ttfts)
	ITLP50   = metric("itl_ms_p50", "ITL p50", "ms", Lower).withMargin(0.05).fromPercentile(50, itls)
	ITLMean  = metric("itl_ms_geomean", "ITL geomean", "ms", Lower).from(geometricMean(itls))
	ITLP95   = metric("itl_ms_p95", "ITL p95", "ms", Lower).fromPercentile(95, itls)
	ITLP99   = metric("itl_ms_p99", "ITL p99", "ms", Lower).fromPercentile(99, itls)
	GapP50   = metric("chunk_gap_ms_p50", "gap p50", "ms", Lower).fromPercentile(50, gaps)
	GapP95   = metric("chunk_gap_ms_p95", "gap p95", "ms", Lower).fromPercentile(95, gaps)
	GapP99   = metric("chunk_gap_ms_p99", "gap p99", "ms", Lower).fromPercentile(99, gaps)
	GapMax   = metric("chunk_gap_ms_max", "gap max", "ms", Lower).fromPercentile(100, gaps)
	E2EP50   = metric("e2e_ms_p50", "end-to-end p50", "ms", Lower).fromPercentile(50, e2es)
	E2EMean  = metric("e2e_ms_geomean", "end-to-end geomean", "ms", Lower).from(geometricMean(e2es))
	E2EP95   = metric("e2e_ms_p95", "end-to-end p95", "ms", Lower).fromPercentile(95, e2es)
	E2EP99   = metric("e2e_ms_p99", "end-to-end p99", "ms", Lower).fromPercentile(99, e2es)
	E2EMax   = metric("e2e_ms_max", "end-to-end max", "ms", Lower).fromPercentile(100, e2es)
)

// Outcomes and rates of requests.

var ErrorRate = metric("error_rate", "failed requests", "share", Lower).withMargin(0.01).
	from(func(s *Stats) float64 { return float64(s.NErrors) / float64(s.NRequests) })
var Collapsed = metric("collapsed_share", "collapsed replies", "share", Lower).
	from(func(s *Stats) float64 { return s.Tally.Collapsed.Value() })
var Looping = metric("looping_share", "looping replies", "share", Lower).
	from(func(s *Stats) float64 { return s.Tally.Looping.Value() })
var Unanswered = metric("unanswered_share", "unanswered", "share", Lower).
	from(func(s *Stats) float64 { return s.Tally.Unanswered.Value() })
var RequestRate = metric("requests_per_s", "requests", "req/s", Higher).
	from(func(s *Stats) float64 { return s.perSecond(float64(s.NOK)) })
var AchievedRate = metric("achieved_rate", "sent", "req/s", Neutral).
	from(func(s *Stats) float64 { return s.Tally.Arrivals.Value() })
var Goodput = metric("goodput_req_s", "goodput", "req/s", Higher).
	from(func(s *Stats) float64 { return s.Tally.SLO.Value() * s.Tally.SLO.Over / s.span() })
var Attainment = metric("slo_attainment", "SLO met", "share", Higher).
	from(func(s *Stats) float64 { return s.Tally.SLO.Value() })

// Batches and prices.

var BatchLatency = metric("batch_latency_s", "batch latency", "s", Lower).
	from(func(s *Stats) float64 { return s.Tally.BatchLatency.Value() })
var LastTTFT = metric("batch_last_ttft_ms", "last TTFT", "ms", Lower).floor1ms().
	from(func(s *Stats) float64 { return 1000 * s.Tally.BatchPrefill.Over / s.Tally.BatchLatency.Over })
var BatchInput = metric("batch_input_tok_s", "input", "tok/s", Higher).
	from(func(s *Stats) float64 { return positive(s.Tally.BatchPrefill.Value()) })
var BatchOutput = metric("batch_output_tok_s", "output", "tok/s", Higher).
	from(func(s *Stats) float64 { return s.Tally.BatchDecode.Value() })
var BatchOverall = metric("batch_overall_tok_s", "overall", "tok/s", Higher).from((*Stats).batchThroughput)
var InputCost = metric("usd_per_m_input", "per million input", "USD", Lower).
	from(func(s *Stats) float64 { return s.pricePerMillion(s.Tally.BatchPrefill.Value()) })
var OutputCost = metric("usd_per_m_output", "per million output", "USD", Lower).from((*Stats).outputPrice)

// The work done, and what replies say of it.

var PromptTokens = metric("prompt_tokens_mean", "prompt", "tok", Neutral).
	from(func(s *Stats) float64 { return s.Tally.Prompt.Value() })
var OutputTokens = metric("out_tokens_mean", "output", "tok", Neutral).
	from(func(s *Stats) float64 { return float64(s.Tally.OutputTokens) / float64(s.NOK) })
var TokensPerChunk = metric("tokens_per_chunk", "per chunk", "tok", Neutral).
	from(func(s *Stats) float64 { return float64(s.Tally.OutputTokens) / float64(s.Tally.Chunks) })
var CacheHitRate = metric("cached_share", "cache hits", "share", Neutral).
	from(func(s *Stats) float64 { return s.Tally.Cached.Value() })
var AcceptLength = metric("spec_accept_len_req_mean", "accept length", "tok", Higher).
	from(func(s *Stats) float64 { return s.Tally.AcceptLength.Value() })
var AcceptRate = metric("spec_accept_rate", "drafts accepted", "share", Higher).
	from(func(s *Stats) float64 { return s.Tally.Drafts.Value() })
var ServerPrefill = metric("server_prefill_tok_s", "server prefill", "tok/s", Higher).
	from(func(s *Stats) float64 { return s.Tally.ServerPrefill.Value() })
var ServerDecode = metric("server_decode_tok_s", "server decode", "tok/s", Higher).
	from(func(s *Stats) float64 { return s.Tally.ServerDecode.Value() })

// The server's own gauges and counters.
var (
	ServerAcceptBefore = metric("server_avg_accept_len_before", "server accept before", "tok", Neutral).fromServer()
	ServerAcceptAfter  = metric("server_avg_accept_len_after", "server accept after", "tok", Neutral).fromServer()
	ServerLastGen      = metric("server_last_gen_tok_s", "server last gen", "tok/s", Higher).fromServer()
	ServerPromptTokens = metric("server_prompt_tokens", "server prompt", "tok", Neutral).fromServer()
	ServerCachedTokens = metric("server_cached_tokens", "server cached", "tok", Neutral).fromServer()
	ServerPreemptions  = metric("server_preemptions", "preemptions", "", Neutral).fromServer()
	ServerQueue        = metric("server_queue_max", "longest queue", "", Neutral).asPeak().fromServer()
	ServerKVUse        = metric("server_kv_use_max", "peak KV use", "share", Neutral).asPeak().fromServer()
)

// The round and the client.

var Wall = metric("wall_s", "wall time", "s", Neutral).
	from(func(s *Stats) float64 { return s.Tally.WallS })
var HeldConcurrency = metric("concurrency_held", "in flight", "", Neutral).
	from(func(s *Stats) float64 { return s.Tally.InFlightS / s.Tally.WallS })
var ClientCPU = metric("client_cpu_share", "client CPU", "share", Neutral).
	from(func(s *Stats) float64 { return s.Tally.ClientCPU.Value() })
var ReadLag = metric("client_read_lag_ms_p99", "read lag p99", "ms", Neutral).
	from(func(s *Stats) float64 { return percentile(s.Histograms.ReadLag, 99) })
var SendLag = metric("client_send_lag_ms_p99", "send lag p99", "ms", Neutral).
	from(func(s *Stats) float64 { return percentile(s.Histograms.SendLag, 99) })
var Connect = metric("connect_ms_p50", "connect p50", "ms", Neutral).
	from(func(s *Stats) float64 { return percentile(s.Histograms.Connect, 50) })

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
