package targets

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"screen/setting"
)

// FlushCache empties the server's prefix cache.
func (t *Target) FlushCache(ctx context.Context) error {
	if t.family.flush == nil {
		return fmt.Errorf("this server has no known way to flush its cache; leave out %s", setting.FlushCache)
	}
	return t.family.flush(ctx, t)
}

// administer is fetch for the routes that SGLang keeps under a key of their own.
func (t *Target) administer(ctx context.Context, path string, body []byte) ([]byte, error) {
	fetch := t.fetch
	if t.Admin != nil {
		fetch = t.Admin
	}
	reply, err := fetch(ctx, path, body)
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		refusal.byAdminRoute = t.Server.Kind == "sglang"
	}
	return reply, err
}

// Running returns how many requests the server is generating for.
func (t *Target) Running(ctx context.Context) (requests float64, known bool) {
	if t.family.running == nil || t.hasSeveralWorkers() {
		return 0, false
	}
	return t.family.running(ctx, t)
}

// Profile holds SGLang's profiler settings. vLLM takes its own at launch.
type Profile struct {
	Steps   int    `json:"num_steps,omitempty"`
	ByStage bool   `json:"profile_by_stage,omitempty"`
	Dir     string `json:"output_dir,omitempty"`
	Prefix  string `json:"profile_prefix,omitempty"`
}

// CanProfile returns why the server cannot be profiled with these settings, if it cannot.
func (t *Target) CanProfile(ctx context.Context, p Profile) error {
	if t.hasSeveralWorkers() {
		return reachesOneWorker(t, setting.Profile)
	}
	if t.family.checkProfiler == nil {
		return fmt.Errorf("%s needs the address of an SGLang or vLLM server; this one has no profiler", setting.Profile)
	}
	return t.family.checkProfiler(ctx, t, p)
}

// Profiled calls run with the server's profiler on.
func (t *Target) Profiled(ctx context.Context, p Profile, run func() error) error {
	settings, _ := json.Marshal(p) // plain fields always encode
	if _, err := t.administer(ctx, "/start_profile", settings); err != nil {
		return fmt.Errorf("cannot start the profiler: %w", err)
	}
	runErr := run()
	_, err := t.administer(context.WithoutCancel(ctx), "/stop_profile", emptyObject)
	if err != nil && runErr == nil && p.Steps == 0 { // after a number of steps it has stopped itself
		return fmt.Errorf("cannot stop the profiler: %w", err)
	}
	return runErr
}
