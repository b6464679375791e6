package targets

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"screen/setting"
)

var sglangFamily = family{
	kind: "sglang", owners: []string{"sglang"}, describe: describeSGLang, batchDialect: sglangDialect{},
	tokenizePath: "/v1/tokenize", flush: flushSGLang, checkProfiler: checkSGLangProfiler, running: runningOnSGLang,
	keepsConnections: true, toReportCache: sglangCacheReport, takes: sglangExtensions,
}

const sglangCacheReport = "start SGLang with --enable-cache-report"

var sglangExtensions = extensions{
	ignoreEOS: true, specialTokens: true, templateKwargs: true, runningUsage: true, specDetails: true,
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
		if !noteRouter(ctx, t) && info.Get("frontend").Str == "rust" {
			t.Server.Frontend = "rust"
		}
		t.Server.Model = cmp.Or(t.Server.Model, info.Get("served_model_name").Str, info.Get("model_path").Str)
		t.Server.Context = sglangContext(info, t.Server.Context)
		replicas := max(1, info.Get("dp_size").Int())
		t.Server.Slots = int(replicas * states.Get("0.effective_max_running_requests_per_dp").Int())
		for _, capacity := range states.Get("#.memory_usage.token_capacity").Array() {
			t.Server.KVTokens += int(capacity.Int())
		}
		t.CacheBlock = int(info.Get("page_size").Int())
		t.stepsPerReport = int(info.Get("decode_log_interval").Int())
		return true
	}
	return false
}

// sglangContext returns the most tokens that a prompt and its output may have. That is less than the model's context
// if the KV cache is smaller, or if EAGLE keeps room for its drafts.
func sglangContext(info gjson.Result, ofModel int) int {
	const keptFromPrompt = 6
	limit := ofModel
	algorithm := strings.ToUpper(info.Get("speculative_algorithm").Str)
	if limit > 0 && (strings.HasPrefix(algorithm, "EAGLE") || algorithm == "NEXTN") {
		tree := info.Get("speculative_eagle_topk").Int() * info.Get("speculative_num_steps").Int()
		limit -= int(max(tree, info.Get("speculative_num_draft_tokens").Int()))
	}
	if longestPrompt := int(info.Get("max_req_input_len").Int()); longestPrompt > 0 {
		longest := longestPrompt + keptFromPrompt
		return min(cmp.Or(limit, longest), longest)
	}
	return limit
}

// runningOnSGLang does not read the gauge in /metrics, which lags too far behind.
func runningOnSGLang(ctx context.Context, t *Target) (requests float64, known bool) {
	perReplica := t.get(ctx, "/v1/loads").Get("loads.#.num_running_reqs").Array()
	for _, running := range perReplica {
		requests += running.Num
	}
	return requests, len(perReplica) > 0
}

// sglangIsWarmingUp reports a server that lists its model, but is still sending itself its first requests.
func sglangIsWarmingUp(ctx context.Context, t *Target, listing []byte) bool {
	if gjson.GetBytes(listing, "data.0.owned_by").Str != sglangFamily.owners[0] {
		return false
	}
	_, err := t.probe(ctx, "/ready", nil)
	return statusOf(err) == http.StatusServiceUnavailable
}

func flushSGLang(ctx context.Context, t *Target) error {
	_, err := t.administer(ctx, "/flush_cache", emptyObject)
	if err != nil && !isDenied(err) {
		return fmt.Errorf("%w; stop the server's other clients", err)
	}
	return err
}

// checkSGLangProfiler sends a body that is not JSON. The key is checked first, and then the body is refused.
func checkSGLangProfiler(ctx context.Context, t *Target, _ Profile) error {
	if _, err := t.administer(ctx, "/start_profile", []byte("{")); isDenied(err) || isMissing(err) {
		return fmt.Errorf("%s cannot work: %w", setting.Profile, err)
	}
	return nil
}
