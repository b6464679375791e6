package targets

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"
)

var llamaFamily = family{
	kind: "llama.cpp", owners: []string{"llamacpp"}, describe: describeLlama,
	tokenizePath: "/tokenize", rendersTemplate: true, flush: flushLlama, batchesByChance: true,
	takes: extensions{ignoreEOS: true, cachePrompt: true, templateKwargs: true},
}

func describeLlama(ctx context.Context, t *Target) bool {
	reply, err := t.probe(ctx, "/props", nil)
	t.keyDenied = t.Server.Kind != "" && statusOf(err) == http.StatusUnauthorized
	props := gjson.ParseBytes(reply)
	if !props.Get("default_generation_settings").Exists() {
		return false
	}
	if props.Get("role").Str == "router" {
		// Each model has a server of its own, which starts with its first request. Only a POST waits that long.
		_, _ = t.fetch(ctx, "/tokenize", fmt.Appendf(nil, `{"model":%s,"content":""}`, t.quotedModel()))
		t.modelQuery = "?model=" + url.QueryEscape(t.Model)
		props = t.get(ctx, "/props"+t.modelQuery)
	}
	t.Server.Version = props.Get("build_info").Str
	t.Server.Model = cmp.Or(t.Server.Model, props.Get("model_alias").Str)
	t.Server.Context = int(props.Get("default_generation_settings.n_ctx").Int())
	t.Server.Slots = int(props.Get("total_slots").Int())
	return true
}

// OrderSlots gives each of llama.cpp's slots one token in turn. It then hands them out in order, whatever came before.
func (t *Target) OrderSlots(ctx context.Context) (err error) {
	for slot := 0; err == nil && slot < t.Server.Slots; slot++ {
		const body = `{"model":%s,"prompt":"%[2]d","id_slot":%[2]d,"n_predict":1,"cache_prompt":false}`
		_, err = t.fetch(ctx, "/completion", fmt.Appendf(nil, body, t.quotedModel(), slot))
	}
	return err
}

func flushLlama(ctx context.Context, t *Target) error {
	body := fmt.Appendf(nil, `{"model":%s}`, t.quotedModel())
	for slot := range max(1, t.Server.Slots) {
		if _, err := t.fetch(ctx, fmt.Sprintf("/slots/%d?action=erase", slot), body); err != nil {
			return fmt.Errorf("%w; start llama-server with --slot-save-path DIR --cache-ram 0", err)
		}
	}
	return nil
}

func (t *Target) quotedModel() []byte {
	quoted, _ := json.Marshal(t.Model) // a string always encodes
	return quoted
}
