package targets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"

	"screen/setting"
)

var vllmFamily = family{
	kind: "vllm", owners: []string{"vllm", "vllm-frontend-rs"}, describe: describeVLLM,
	tokenizePath: "/tokenize", flush: flushVLLM, checkProfiler: checkVLLMProfiler, running: runningOnVLLM,
	keepsConnections: true, seedChangesSampler: true,
	toReportCache: "start vLLM with --enable-prompt-tokens-details",
	takes:         extensions{ignoreEOS: true, specialTokens: true, templateKwargs: true, runningUsage: true},
}

func describeVLLM(ctx context.Context, t *Target) bool {
	version := t.get(ctx, "/version")
	t.Server.Version = version.Get("version").Str
	if !noteRouter(ctx, t) && version.Get("rust_frontend_version").Exists() {
		t.Server.Frontend = "rust"
	}
	// Each engine of a data-parallel server has a cache and slots of its own.
	engines := 0
	for _, cache := range t.scrapeAny(ctx)["cache_config_info"].GetMetric() {
		tokens, _ := strconv.Atoi(label(cache, "kv_cache_size_tokens"))
		t.Server.KVTokens += tokens
		t.CacheBlock, _ = strconv.Atoi(label(cache, "block_size"))
		engines++
	}
	config := t.get(ctx, "/server_info?config_format=json").Get("vllm_config") // only in development mode
	engines = cmp.Or(engines, int(config.Get("parallel_config.data_parallel_size").Int()), 1)
	t.Server.Slots = engines * int(config.Get("scheduler_config.max_num_seqs").Int())
	return true
}

func runningOnVLLM(ctx context.Context, t *Target) (requests float64, known bool) {
	requests, sets := t.scrape(ctx).sum("num_requests_running")
	return requests, sets > 0
}

func flushVLLM(ctx context.Context, t *Target) error {
	if t.hasSeveralWorkers() {
		return reachesOneWorker(t, setting.FlushCache)
	}
	reply, err := t.fetch(ctx, "/reset_prefix_cache", emptyObject)
	if err != nil {
		return fmt.Errorf("%w; start vLLM with VLLM_SERVER_DEV_MODE=1", err)
	}
	if gjson.GetBytes(reply, "success").Type == gjson.False {
		return errors.New("vLLM says that it failed; stop its other clients")
	}
	return nil
}

// checkVLLMProfiler asks with the wrong method, which only a route that exists objects to.
func checkVLLMProfiler(ctx context.Context, t *Target, p Profile) error {
	if p != (Profile{}) {
		return fmt.Errorf("vLLM takes its profiler's settings at launch (--profiler-config); give %s alone",
			setting.Profile)
	}
	if _, err := t.probe(ctx, "/start_profile", nil); statusOf(err) == http.StatusNotFound {
		return fmt.Errorf("this vLLM has no profiler; start it with --profiler-config, or leave out %s",
			setting.Profile)
	}
	return nil
}
