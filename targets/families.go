package targets

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"screen/result"
)

// A family is one kind of server.
type family struct {
	kind  string
	owner string // owned_by in its list of models
	// describe fills t.Server and reports whether the server is of this kind.
	// It copies single fields, because a server's whole description can hold its API key.
	describe func(context.Context, *Target) bool
	takes    extensions
	// tokenizePath is empty if it has no tokenizer.
	tokenizePath string
	// rendersTemplate says that it has /apply-template rather than tokenizing messages.
	rendersTemplate bool
	flush           func(context.Context, *Target) error
	profiles        bool
	// keepsConnections says that a connection outlives a stream, unless a header says otherwise.
	keepsConnections bool
	// batchesByChance says that it starts a batch with whichever requests it has parsed by then.
	batchesByChance bool
	// batchDialect takes a batch better than OpenAI's completions do. It may be nil.
	batchDialect Dialect
}

// extensions says which fields beyond OpenAI's a server is sent on its OpenAI endpoints.
type extensions struct {
	ignoreEOS, minTokens, cachePrompt, templateKwargs, reasoningEffort, specDetails, runningUsage bool
}

var (
	llamaFamily = family{
		kind: "llama.cpp", owner: "llamacpp", describe: describeLlama,
		tokenizePath: "/tokenize", rendersTemplate: true, flush: flushLlama, batchesByChance: true,
		takes: extensions{ignoreEOS: true, cachePrompt: true, templateKwargs: true},
	}
	vllmFamily = family{
		kind: "vllm", owner: "vllm", describe: describeVLLM,
		tokenizePath: "/tokenize", flush: flushVLLM, profiles: true, keepsConnections: true,
		takes: extensions{ignoreEOS: true, minTokens: true, templateKwargs: true, runningUsage: true},
	}
	sglangFamily = family{
		kind: "sglang", owner: "sglang", describe: describeSGLang, batchDialect: sglangDialect{},
		tokenizePath: "/v1/tokenize", flush: flushSGLang, profiles: true, keepsConnections: true,
		takes: extensions{
			ignoreEOS: true, minTokens: true, templateKwargs: true, runningUsage: true, specDetails: true,
		},
	}
	ollamaFamily = family{
		kind: "ollama", describe: describeOllama, flush: flushOllama, keepsConnections: true,
		takes: extensions{reasoningEffort: true},
	}
	simulatorFamily = family{
		kind: result.Simulator, owner: "screen-sim", describe: describeLlama, takes: extensions{ignoreEOS: true},
		tokenizePath: "/tokenize", rendersTemplate: true, flush: flushSGLang, keepsConnections: true,
	}
	unknownFamily = family{
		tokenizePath: "/tokenize", takes: extensions{ignoreEOS: true, minTokens: true, templateKwargs: true},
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

// BatchDialect is the dialect in which this server best takes a batch.
func (t *Target) BatchDialect() Dialect {
	return cmp.Or[Dialect](t.family.batchDialect, completionsDialect{})
}

// recognise trusts the model's owner, and otherwise tries each kind's own endpoint.
func (t *Target) recognise(ctx context.Context, owner string) {
	for _, f := range []*family{&llamaFamily, &vllmFamily, &sglangFamily, &simulatorFamily} {
		if f.owner == owner {
			t.family, t.Server.Kind = f, f.kind
			f.describe(ctx, t)
			return
		}
	}
	for _, f := range []*family{&ollamaFamily, &llamaFamily, &sglangFamily} {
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

func describeLlama(ctx context.Context, t *Target) bool {
	reply, err := t.probe(ctx, "/props", nil)
	t.keyDenied = t.Server.Kind != "" && statusOf(err) == http.StatusUnauthorized
	props := gjson.ParseBytes(reply)
	if !props.Get("default_generation_settings").Exists() {
		return false
	}
	t.Server.Version = props.Get("build_info").Str
	t.Server.Model = cmp.Or(t.Server.Model, props.Get("model_alias").Str)
	t.Server.Context = int(props.Get("default_generation_settings.n_ctx").Int())
	t.Server.Slots = int(props.Get("total_slots").Int())
	return true
}

func describeVLLM(ctx context.Context, t *Target) bool {
	t.Server.Version = t.get(ctx, "/version").Get("version").Str
	info := t.get(ctx, "/server_info?config_format=json") // only in development mode
	t.Server.Slots = int(info.Get("vllm_config.scheduler_config.max_num_seqs").Int())
	t.Server.KVTokens = t.scrape(ctx).kvTokens()
	return true
}

func describeSGLang(ctx context.Context, t *Target) bool {
	for _, path := range []string{"/server_info", "/get_server_info"} {
		info := t.get(ctx, path)
		states := info.Get("internal_states")
		if !states.Exists() && !info.Get("model_path").Exists() {
			continue
		}
		t.infoPath = path
		t.Server.Version = info.Get("version").Str
		t.Server.Model = cmp.Or(t.Server.Model, info.Get("served_model_name").Str, info.Get("model_path").Str)
		replicas := max(1, info.Get("dp_size").Int())
		t.Server.Slots = int(replicas * states.Get("0.effective_max_running_requests_per_dp").Int())
		for _, capacity := range states.Get("#.memory_usage.token_capacity").Array() {
			t.Server.KVTokens += int(capacity.Int())
		}
		return true
	}
	return false
}

func describeOllama(ctx context.Context, t *Target) bool {
	version := t.get(ctx, "/api/version").Get("version")
	if version.Type != gjson.String {
		return false
	}
	t.Server.Version = version.Str
	for _, model := range t.get(ctx, "/api/ps").Get("models").Array() {
		if strings.TrimSuffix(model.Get("name").Str, ":latest") == strings.TrimSuffix(t.Model, ":latest") {
			t.Server.Context = int(model.Get("context_length").Int())
		}
	}
	if asked := gjson.GetBytes(t.ExtraBody, "options.num_ctx"); asked.Exists() && t.Dialect == (ollamaDialect{}) {
		t.Server.Context = int(asked.Int()) // the next request reloads the model
	}
	return true
}
