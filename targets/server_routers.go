package targets

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"screen/setting"
)

// A router lists its workers' addresses. They are never used, so that no key or request goes to a host that the user
// did not name. vLLM's router passes any other route on to one worker, and so is recognised as that worker's kind.

var sglangRouterFamily = family{
	kind: "sglang", describe: describeSGLangRouter, batchDialect: sglangDialect{},
	tokenizePath: "/v1/tokenize", flush: flushSGLang,
	keepsConnections: true, toReportCache: sglangCacheReport, takes: sglangExtensions,
}

// noteRouter reports whether the server is a router, and records its workers.
func noteRouter(ctx context.Context, t *Target) bool {
	listing := t.get(ctx, "/workers")
	if !listing.Get("stats.regular_count").Exists() {
		return false
	}
	t.Server.Frontend, t.Server.Workers = "router", int(listing.Get("workers.#").Int())
	return true
}

func (t *Target) hasSeveralWorkers() bool { return t.Server.Workers > 1 }

func reachesOneWorker(t *Target, wanted setting.Name) error {
	return fmt.Errorf("through this router, %s cannot reach all %d workers; "+
		"leave it out, or give a worker's own address", wanted, t.Server.Workers)
}

func describeSGLangRouter(ctx context.Context, t *Target) bool {
	if !noteRouter(ctx, t) {
		return false
	}
	t.Server.Context = contextFromRefusal(ctx, t)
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
