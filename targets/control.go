package targets

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"screen/setting"
)

// FlushCache empties the server's prefix cache.
func (t *Target) FlushCache(ctx context.Context) error {
	if t.family.flush == nil {
		return fmt.Errorf("this server has no known way to flush its cache; leave out %s", setting.FlushCache)
	}
	return t.family.flush(ctx, t)
}

// OrderSlots gives each of llama.cpp's slots one token in turn. It then hands them out in order, whatever came before.
func (t *Target) OrderSlots(ctx context.Context) error {
	model, err := json.Marshal(t.Model)
	for slot := 0; err == nil && slot < t.Server.Slots; slot++ {
		const body = `{"model":%s,"prompt":"%[2]d","id_slot":%[2]d,"n_predict":1,"cache_prompt":false}`
		_, err = t.fetch(ctx, "/completion", fmt.Appendf(nil, body, model, slot))
	}
	return err
}

func flushLlama(ctx context.Context, t *Target) error {
	for slot := range max(1, t.Server.Slots) {
		if _, err := t.fetch(ctx, fmt.Sprintf("/slots/%d?action=erase", slot), emptyObject); err != nil {
			return fmt.Errorf("%w; start llama-server with --slot-save-path DIR --cache-ram 0", err)
		}
	}
	return nil
}

func flushVLLM(ctx context.Context, t *Target) error {
	reply, err := t.fetch(ctx, "/reset_prefix_cache", emptyObject)
	if err != nil {
		return fmt.Errorf("%w; start vLLM with VLLM_SERVER_DEV_MODE=1", err)
	}
	if gjson.GetBytes(reply, "success").Type == gjson.False {
		return errors.New("vLLM says that it failed; stop its other clients")
	}
	return nil
}

func flushSGLang(ctx context.Context, t *Target) error {
	if _, err := t.fetch(ctx, "/flush_cache", emptyObject); err != nil {
		return fmt.Errorf("%w; stop the server's other clients, or give its admin key", err)
	}
	return nil
}

// flushOllama unloads the model and loads it again, since Ollama has no other way to empty its cache.
func flushOllama(ctx context.Context, t *Target) error {
	model, _ := json.Marshal(t.Model) // a string always encodes
	if _, err := t.fetch(ctx, "/api/generate", fmt.Appendf(nil, `{"model":%s,"keep_alive":0}`, model)); err != nil {
		return err
	}
	_, err := t.fetch(ctx, "/api/generate", fmt.Appendf(nil, `{"model":%s}`, model))
	return err
}

// Profile holds SGLang's profiler settings. vLLM takes its own at launch.
type Profile struct {
	Steps   int    `json:"num_steps,omitempty"`
	ByStage bool   `json:"profile_by_stage,omitempty"`
	Dir     string `json:"output_dir,omitempty"`
	Prefix  string `json:"profile_prefix,omitempty"`
}

// CanProfile returns why the server cannot take these settings, if it cannot.
func (t *Target) CanProfile(p Profile) error {
	switch {
	case !t.family.profiles:
		return fmt.Errorf("%s needs SGLang or vLLM; this server has no profiler", setting.Profile)
	case t.family == &vllmFamily && p != Profile{}:
		return fmt.Errorf("vLLM takes its profiler's settings at launch (--profiler-config); give %s alone",
			setting.Profile)
	}
	return nil
}

// Profiled calls run with the server's profiler on.
func (t *Target) Profiled(ctx context.Context, p Profile, run func() error) error {
	settings, _ := json.Marshal(p) // plain fields always encode
	if _, err := t.fetch(ctx, "/start_profile", settings); err != nil {
		return fmt.Errorf("cannot start the profiler: %w; vLLM needs --profiler-config", err)
	}
	runErr := run()
	_, err := t.fetch(context.WithoutCancel(ctx), "/stop_profile", emptyObject)
	if err != nil && runErr == nil && p.Steps == 0 { // after a number of steps it has stopped itself
		return fmt.Errorf("cannot stop the profiler: %w", err)
	}
	return runErr
}
