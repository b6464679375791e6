package targets

import (
	"cmp"
	"context"
	"slices"

	"screen/result"
)

// A family is one kind of server. What is particular to each is in a server_*.go file.
type family struct {
	kind   string
	owners []string // owned_by in its list of models
	// describe fills t.Server and reports whether the server is of this kind.
	// It copies single fields, because a server's whole description can hold its API key.
	describe func(context.Context, *Target) bool
	takes    extensions
	// tokenizePath is empty if it has no tokenizer.
	tokenizePath string
	// rendersTemplate says that it has /apply-template rather than tokenizing messages.
	rendersTemplate bool
	flush           func(context.Context, *Target) error
	// checkProfiler returns why a profile would fail, and starts none. It is nil if there is no profiler.
	checkProfiler func(context.Context, *Target, Profile) error
	// running is nil unless the server shows, without delay, how many requests it is working on.
	running func(context.Context, *Target) (requests float64, known bool)
	// toReportCache says how to make it count cached tokens.
	toReportCache string
	// keepsConnections says that a connection outlives a stream, unless a header says otherwise.
	keepsConnections bool
	// batchesByChance says that it starts a batch with whichever requests it has parsed by then.
	batchesByChance bool
	// seedChangesSampler says that a request with a seed is sampled by other code than one without.
	seedChangesSampler bool
	// batchDialect takes a batch better than OpenAI's completions do. It may be nil.
	batchDialect Dialect
}

// extensions says which fields beyond OpenAI's a server is sent on its OpenAI endpoints.
type extensions struct {
	ignoreEOS, specialTokens, cachePrompt, templateKwargs, reasoningEffort, specDetails, runningUsage bool
}

var (
	simulatorFamily = family{
		kind: result.Simulator, owners: []string{"screen-sim"}, describe: describeLlama,
		tokenizePath: "/tokenize", rendersTemplate: true, flush: flushSGLang, keepsConnections: true,
		takes: extensions{ignoreEOS: true},
	}
	unknownFamily = family{
		tokenizePath: "/tokenize", takes: extensions{ignoreEOS: true, specialTokens: true, templateKwargs: true},
	}
)

// Known reports whether the server is of a kind whose fields need no trial.
func (t *Target) Known() bool { return t.family != &unknownFamily }

// KeepsConnections reports that the server is known to take a second request on a connection.
func (t *Target) KeepsConnections() bool { return t.family.keepsConnections }

// BatchesByChance reports a server whose batches depend on chance, and that takes OrderSlots.
func (t *Target) BatchesByChance() bool { return t.family.batchesByChance && t.Server.Slots > 0 }

// HasFewSlots reports a server that hides its slots, but is known to have only a few.
func (t *Target) HasFewSlots() bool { return t.family == &ollamaFamily }

// HowToReportCache says how to make the server count cached tokens, if that is known.
func (t *Target) HowToReportCache() string { return t.family.toReportCache }

// BatchDialect is the dialect in which this server best takes a batch.
func (t *Target) BatchDialect() Dialect {
	return cmp.Or[Dialect](t.family.batchDialect, completionsDialect{})
}

// recognise trusts the model's owner, and otherwise tries each kind's own endpoint.
func (t *Target) recognise(ctx context.Context, owner string) {
	for _, f := range []*family{&llamaFamily, &vllmFamily, &sglangFamily, &simulatorFamily} {
		if slices.Contains(f.owners, owner) {
			t.family, t.Server.Kind = f, f.kind
			f.describe(ctx, t)
			return
		}
	}
	for _, f := range []*family{&ollamaFamily, &llamaFamily, &sglangFamily, &sglangRouterFamily} {
		if f.describe(ctx, t) {
			t.family, t.Server.Kind = f, f.kind
			return
		}
	}
}

// Refresh reads the server's limits again. Ollama states them only for a loaded model.
func (t *Target) Refresh(ctx context.Context) {
	if t.family == &ollamaFamily {
		describeOllama(ctx, t)
	}
}
