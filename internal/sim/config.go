package sim

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
)

// The servers that Config.As can name.
const (
	asItself = ""
	asLlama  = "llama"
	asVLLM   = "vllm"
	asSGLang = "sglang"
	asOllama = "ollama"
)

// The values of Config.Phase, which says when in a step each sequence gets its tokens.
const (
	OwnPhase    = "own"
	SamePhase   = "same"
	SpreadPhase = "spread"
)

// Config sets a server up. Start from Defaults; Flags describes each field.
//
// A sequence that finds a free slot and no prefill under way gets its first
// token after FirstToken + Prefill × uncached prompt tokens, and TokensPerStep
// more every Step + StepPerSeq × running sequences.
type Config struct {
	As       string
	Model    string
	Slots    int
	Context  int
	KVTokens int

	Step          time.Duration
	StepPerSeq    time.Duration
	Prefill       time.Duration
	FirstToken    time.Duration
	Noise         float64
	Seed          uint64
	TokensPerStep int
	Phase         string

	Split       bool
	Incremental bool
	APIKey      string
	FaultRate   float64
	TruthFile   string
	HTTPSCert   string
}

// Defaults returns a noiseless server that makes 100 tokens/s per sequence.
func Defaults() Config {
	return Config{
		Model: "sim", Slots: 256, Context: 131072, KVTokens: 1 << 21, Seed: 1, TokensPerStep: 1, Phase: OwnPhase,
		Step: 10 * time.Millisecond, Prefill: 20 * time.Microsecond, FirstToken: 10 * time.Millisecond,
	}
}

// Flags binds c to flags whose defaults are its present values.
func (c *Config) Flags(f *pflag.FlagSet) {
	f.StringVar(&c.As, "as", c.As, "imitate a `server`: llama, vllm, sglang or ollama")
	f.StringVar(&c.Model, "model", c.Model, "`name` of the served model")
	f.IntVar(&c.Slots, "slots", c.Slots, "sequences that run at once; the rest queue")
	f.IntVar(&c.Context, "context", c.Context, "context length in `tokens`")
	f.IntVar(&c.KVTokens, "kv-tokens", c.KVTokens,
		"`tokens` that the prefix cache keeps, also reported as the KV capacity")
	f.DurationVar(&c.Step, "step", c.Step, "time of a decode step")
	f.DurationVar(&c.StepPerSeq, "step-per-seq", c.StepPerSeq, "time added to a step per running sequence")
	f.DurationVar(&c.Prefill, "prefill", c.Prefill, "time per uncached prompt token")
	f.DurationVar(&c.FirstToken, "first-token", c.FirstToken, "fixed delay before the first token")
	f.Float64Var(&c.Noise, "noise", c.Noise, "relative standard deviation of each delay, such as 0.05")
	f.Uint64Var(&c.Seed, "seed", c.Seed, "seed of the noise and the faults")
	f.StringVar(&c.Phase, "phase", c.Phase, "`when` each sequence steps: own (from its start), same or spread")
	f.IntVar(&c.TokensPerStep, "tokens-per-step", c.TokensPerStep,
		"tokens per decode step; more than 1 is speculative decoding")
	f.BoolVar(&c.Split, "split", c.Split, "write each token of a step as its own chunk, as llama.cpp always does")
	f.BoolVar(&c.Incremental, "incremental", c.Incremental, "stream only new text from /generate, not all text so far")
	f.StringVar(&c.APIKey, "api-key", c.APIKey, "require this bearer `key`")
	f.Float64Var(&c.FaultRate, "fault-rate", c.FaultRate, "`share` of requests that fail, from 0 to 1")
	f.StringVar(&c.TruthFile, "truth-file", c.TruthFile, "log each sequence's write times to this JSONL `file`")
	f.StringVar(&c.HTTPSCert, "https-cert", c.HTTPSCert,
		"serve HTTPS, and write the new self-signed certificate to this `file`")
}

func (c *Config) validate() error {
	_, known := imitations[c.As]
	switch {
	case !known:
		return fmt.Errorf("--as %q: choose llama, vllm, sglang or ollama", c.As)
	case c.Phase != OwnPhase && c.Phase != SamePhase && c.Phase != SpreadPhase:
		return fmt.Errorf("--phase %q: choose own, same or spread", c.Phase)
	case c.Model == "":
		return errors.New("--model must not be empty")
	case min(c.Slots, c.KVTokens, c.TokensPerStep) < 1:
		return errors.New("--slots, --kv-tokens and --tokens-per-step must be at least 1")
	case c.Context < 2:
		return errors.New("--context must be at least 2")
	case min(c.Step, c.StepPerSeq, c.Prefill, c.FirstToken) < 0:
		return errors.New("--step, --step-per-seq, --prefill and --first-token must not be negative")
	case !isShare(c.Noise) || !isShare(c.FaultRate):
		return errors.New("--noise and --fault-rate must be from 0 to 1")
	}
	return nil
}

func isShare(x float64) bool { return x >= 0 && x <= 1 }
