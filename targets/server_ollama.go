package targets

import (
	"context"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

var ollamaFamily = family{
	kind: "ollama", describe: describeOllama, flush: flushOllama, keepsConnections: true,
	takes: extensions{reasoningEffort: true},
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

// flushOllama unloads the model and loads it again, since Ollama has no other way to empty its cache.
func flushOllama(ctx context.Context, t *Target) error {
	model := t.quotedModel()
	if _, err := t.fetch(ctx, "/api/generate", fmt.Appendf(nil, `{"model":%s,"keep_alive":0}`, model)); err != nil {
		return err
	}
	_, err := t.fetch(ctx, "/api/generate", fmt.Appendf(nil, `{"model":%s}`, model))
	return err
}
