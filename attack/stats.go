package attack

import (
	"errors"
	"fmt"
	"time"

	"screen/attack/wire"
	"screen/redact"
	"screen/result"
	"screen/targets"
)

// records returns a record of each sequence of the request, in a round that began at start.
func (o *outcome) records(start wire.Instant, secrets redact.Secrets) []result.Request {
	var message string
	if o.err != nil {
		// The keys found on opening a file do not cover these options. A value that merely looks like a key is sought
		// only in a file's first rows, and a Go program's prompts come from no file.
		secrets.AddJSON(string(o.request.asked.Options))
		message = secrets.Message(o.err)
	}
	records := make([]result.Request, len(o.reply.Sequences))
	for i := range records {
		r, seq := &records[i], &o.reply.Sequences[i]
		*r = result.Request{
			Index: o.request.Index + i, Turn: o.request.Turn, Status: o.status, Error: message, Chunks: seq.Chunks,
			Start: result.Millis(o.origin - start), Elapsed: result.Millis(o.end - o.origin),
		}
		if o.err != nil {
			continue
		}
		r.E2E, r.OutputTokens, r.Finish = new(r.Elapsed), new(seq.Tokens()), secrets.Hide(seq.Finish)
		r.Hash, r.Output, r.OutputIDs = fmt.Sprintf("%08x", seq.Hash), string(seq.Text), seq.IDs
		if seq.Usage.Prompt > 0 {
			r.PromptTokens = new(seq.Usage.Prompt)
		}
		if seq.Usage.CachedKnown {
			r.CachedTokens = new(seq.Usage.Cached)
		}
		if seq.Chunks > 0 {
			r.TTFT = new(result.Millis(o.timing.sequence(i).first - o.origin))
		}
		if itl, ok := o.itl(seq); ok {
			r.ITL = new(result.Millis(itl))
		}
	}
	return records
}

// itl returns the mean time between a sequence's tokens, if it has one.
func (o *outcome) itl(seq *targets.Sequence) (itl time.Duration, ok bool) {
	tokens, times := seq.SpanTokens(), o.timing.sequence(seq.Index)
	if seq.Chunks == 0 || tokens <= 0 {
		return 0, false
	}
	from := times.first
	if seq.SummarisesReasoning() {
		from = times.firstAnswer
	}
	return (times.last - from) / time.Duration(tokens), true
}

// addTo adds the request, with its records, to the statistics of any set of requests. It changes nothing else.
func (o *outcome) addTo(stats *result.Stats, records []result.Request, slo result.SLO) {
	tally, histograms := &stats.Tally, &stats.Histograms
	if o.connecting > 0 {
		histograms.Connect.Record(o.connecting)
	}
	histograms.SendLag.Record(o.sendLag)
	if o.err == nil {
		histograms.ChunkGap.Add(o.timing.gaps)
		tally.Coalesced += o.timing.coalesced
		tally.ReadLate += o.timing.readLate
	} else if errors.Is(o.err, ErrTimeout) {
		tally.TimedOut += int64(len(records))
	}
	for i := range records {
		stats.NRequests++
		tally.InFlightS += (o.end - o.sent).Seconds()
		if slo != (result.SLO{}) {
			tally.SLO.Add(oneIf(slo.MetBy(&records[i])), 1)
		}
		if o.err != nil {
			stats.NErrors++
			if len(stats.Errors) < result.KeptErrors {
				stats.Errors = append(stats.Errors, records[i].Error)
			}
			continue
		}
		seq := &o.reply.Sequences[i]
		stats.NOK++
		o.addLatencies(histograms, seq)
		addOutput(tally, seq, &o.request.asked)
		addUsage(tally, seq.Usage)
	}
}

func (o *outcome) addLatencies(histograms *result.Histograms, seq *targets.Sequence) {
	histograms.E2E.Record(o.end - o.origin)
	if seq.Chunks == 0 {
		return
	}
	first := o.timing.sequence(seq.Index).first
	histograms.TTFT.Record(first - o.origin)
	if uncached := seq.Usage.Prompt - seq.Usage.Cached; uncached > 0 {
		histograms.Prefill.Record((first - o.sent) * 1000 / time.Duration(uncached))
	}
	if itl, ok := o.itl(seq); ok {
		histograms.ITL.Record(itl)
	}
}

// addOutput adds what the client saw of a sequence.
func addOutput(tally *result.Tally, seq *targets.Sequence, asked *targets.Request) {
	tokens := seq.Tokens()
	tally.OutputTokens += int64(tokens)
	tally.Chunks += int64(seq.Chunks)
	tally.AskedTokens += int64(asked.MaxTokens)
	tally.TextBytes += int64(seq.Bytes())
	tally.Outputs += seq.Hash
	if collapsed, known := seq.Collapsed(); known {
		tally.Collapsed.Add(oneIf(collapsed), 1)
	}
	if looping, known := seq.Looping(); known {
		tally.Looping.Add(oneIf(looping), 1)
	}
	if seq.Chunks > 0 {
		tally.Unanswered.Add(oneIf(seq.AnswerChunks() == 0), 1)
	}
	if tokens < asked.MaxTokens && !asked.Natural {
		tally.Short++
		if 2*tokens < asked.MaxTokens {
			tally.Halved++
		}
	}
}

// addUsage adds what the server said of a sequence.
func addUsage(tally *result.Tally, usage targets.Usage) {
	if usage.Output == 0 {
		tally.Uncounted++
	}
	if usage.Prompt > 0 {
		tally.Prompt.Add(float64(usage.Prompt), 1)
	}
	if usage.CachedKnown {
		tally.Cached.Add(float64(usage.Cached), float64(usage.Prompt))
	}
	if usage.AcceptLength > 0 {
		tally.AcceptLength.Add(usage.AcceptLength, 1)
	}
	tally.Drafts.Add(float64(usage.Accepted), float64(usage.Drafted))
	if usage.Prefill.Sum > 0 && usage.Prefill.Over > 0 {
		tally.ServerPrefill.Add(usage.Prefill.Sum, usage.Prefill.Over)
	}
	if usage.Decode.Sum > 0 && usage.Decode.Over > 0 {
		tally.ServerDecode.Add(usage.Decode.Sum, usage.Decode.Over)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
