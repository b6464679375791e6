package targets

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"screen/setting"
)

// A router lists its workers' addresses. They are never used, so that no key or request goes to a host that the user
// did not name. vLLM's router passes any other route on to one worker, and so is recognised as vLLM.

var sglangRouterFamily = family{
	kind: "sglang", describe: describeSGLangRouter, batchDialect: sglangDialect{},
	tokenizePath: "/v1/tokenize", flush: flushSGLang,
	keepsConnections: true, toReportCache: sglangCacheReport, takes: sglangExtensions,
}

// countWorkers returns 0 unless the server is a router.
func countWorkers(ctx context.Context, t *Target) int {
	listing := t.get(ctx, "/workers")
	if !listing.Get("stats.regular_count").Exists() {
		return 0
	}
	return int(listing.Get("workers.#").Int())
}

func (t *Target) hasSeveralWorkers() bool { return t.Server.Workers > 1 }

func reachesOneWorker(t *Target, wanted setting.Name) error {
	return fmt.Errorf("through this router, %s would reach only one of %d workers; "+
		"leave it out, or give a worker's own address", wanted, t.Server.Workers)
}

func describeSGLangRouter(ctx context.Context, t *Target) bool {
	if t.Server.Workers = countWorkers(ctx, t); t.Server.Workers == 0 {
		return false
	}
	t.Server.Frontend, t.Server.Context = "router", contextFromRefusal(ctx, t)
	return true
}

// contextFromRefusal asks a worker for more tokens than any context holds, since the router states no limit.
// The stop strings are for a worker that shortens such a request instead of refusing it.
func contextFromRefusal(ctx context.Context, t *Target) int {
	const body = `{"model":%s,"prompt":"Hello","max_tokens":100000000,"stop":[" ","e","\n"]}`
	_, err := t.probe(ctx, t.address.v1+"/completions", fmt.Appendf(nil, body, t.quotedModel()))
	stated := regexp.MustCompile(`context length (?:is|of) (\d+)`).FindStringSubmatch(fmt.Sprint(err))
	if stated == nil {
		return 0
	}
	tokens, _ := strconv.Atoi(stated[1]) // a number out of range counts as none
	return tokens
}
