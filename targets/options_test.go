package targets

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"screen/prompt"
)

// A setup is a user's options, and a server whose model has this owned_by.
type setup struct {
	owner, api string
	sampling   Sampling
	row, extra string
}

func (s setup) open(t testing.TB) *Target {
	t.Helper()
	options := Options{Dialect: DialectNamed(s.api), Sampling: s.sampling}
	if s.extra != "" {
		options.ExtraBody = []byte(s.extra)
	}
	address, _ := ParseAddress("server:1/v1")
	server := pages{"/v1/models": `{"data":[{"id":"m","owned_by":"` + s.owner + `"}]}`}
	target, err := Open(t.Context(), address, server.fetch, options)
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func (s setup) request(ctx context.Context, target *Target) (*Request, error) {
	p := greeting
	if s.row != "" {
		p.Options = []byte(s.row)
	}
	return target.Request(ctx, Ask{Prompts: []prompt.Prompt{p}, MaxTokens: 40})
}

func TestOurFieldsGiveWayToTheUsers(t *testing.T) {
	const schema = `{"response_format":{"type":"json_schema","json_schema":{"schema":{"const":null}}}}`
	for _, c := range []struct {
		setup
		// want holds path=JSON, where no JSON means that the field is absent.
		want      string
		maxTokens int
		natural   bool
	}{
		{setup{api: "chat"}, "ignore_eos=true skip_special_tokens=false min_tokens=", 40, false},
		{setup{api: "chat", extra: `{"response_format":{"type":"text"},"tool_choice":"auto","stop":[]}`},
			"ignore_eos=true", 40, false},
		{setup{api: "chat", extra: `{"response_format":{"type":"json_object"}}`},
			"ignore_eos= skip_special_tokens=", 40, true},
		{setup{api: "chat", extra: `{"structured_outputs":{"regex":"a+"}}`},
			"ignore_eos= skip_special_tokens=", 40, true},
		{setup{api: "chat", extra: `{"tool_choice":{"type":"function"}}`},
			"ignore_eos= skip_special_tokens=", 40, true},
		{setup{api: "chat", sampling: Sampling{Temperature: 1, Seed: new(uint64(7))}}, "seed=7", 40, false},
		{setup{owner: "vllm", api: "chat", sampling: Sampling{Temperature: 1, Seed: new(uint64(7))}},
			"seed=", 40, false},
		{setup{owner: "vllm", api: "chat", sampling: Sampling{Temperature: 1, Seed: new(uint64(7)), SeedGiven: true}},
			"seed=7", 40, false},
		{setup{api: "chat", extra: `{"ignore_eos":false}`}, "ignore_eos=false skip_special_tokens=", 40, true},
		{setup{api: "chat", extra: `{"stop":"x","ignore_eos":true}`},
			"ignore_eos=true skip_special_tokens=", 40, false},
		{setup{api: "llama", extra: `{"json_schema":{}}`}, "ignore_eos=", 40, true},
		{setup{api: "sglang", extra: `{"sampling_params":{"regex":"a"}}`}, "sampling_params.ignore_eos=", 40, true},

		{setup{api: "chat", extra: `{"max_tokens":7}`}, "max_tokens=7", 7, false},
		{setup{api: "chat", extra: `{"max_completion_tokens":7}`}, "max_tokens=", 7, false},
		{setup{owner: "llamacpp", api: "chat", extra: `{"n_predict":7}`}, "max_tokens=7", 7, false},
		{setup{api: "ollama", extra: `{"options":{"num_predict":7}}`}, "options.num_predict=7", 7, false},
		{setup{api: "chat", extra: `{"min_tokens":50}`}, "max_tokens=50 min_tokens=50", 50, false},
		{setup{api: "chat", extra: `{"max_tokens":null}`}, "max_tokens= ignore_eos=", 40, true},

		{setup{api: "chat", extra: `{"reasoning_effort":"high"}`}, "chat_template_kwargs=", 40, false},
		{setup{api: "chat", extra: `{"chat_template_kwargs":{"thinking":true}}`},
			`chat_template_kwargs={"thinking":true}`, 40, false},
		{setup{api: "chat", extra: `{"chat_template_kwargs":{"a":1}}`},
			"chat_template_kwargs.thinking=false", 40, false},

		{setup{api: "sglang", sampling: Sampling{Seed: new(uint64(5))}}, "sampling_params.sampling_seed=5", 40, false},
		{setup{api: "chat", row: `{"temperature":0.5,"top_p":0.5}`}, "temperature=0.5 top_p=0.5", 40, false},
		{
			setup{api: "chat", row: `{"temperature":1,"top_k":1}`, sampling: Sampling{TemperatureGiven: true},
				extra: `{"top_k":2}`},
			"temperature=0 top_k=2", 40, false,
		},
		{
			setup{api: "chat", row: schema, extra: `{"top_k":2}`},
			"ignore_eos= response_format.json_schema.schema.const=null", 40, true,
		},
		{setup{api: "llama", row: schema}, `json_schema={"const":null} ignore_eos=`, 40, true},
		{setup{api: "sglang", row: schema}, `sampling_params.json_schema="{\"const\":null}"`, 40, true},
		{setup{api: "ollama", row: `{"stop":"x","seed":3}`},
			`options.stop=["x"] options.seed=3 options.num_predict=40`, 40, true},
	} {
		request, err := c.request(t.Context(), c.open(t))
		if err != nil {
			t.Errorf("%+v: %v", c.setup, err)
			continue
		}
		for field := range strings.FieldsSeq(c.want) {
			if path, want, _ := strings.Cut(field, "="); gjson.GetBytes(request.Body, path).Raw != want {
				t.Errorf("%+v: got %s, want %s", c.setup, request.Body, field)
			}
		}
		if request.MaxTokens != c.maxTokens || request.Natural != c.natural {
			t.Errorf("%+v: limit %d, natural %t; want %d, %t",
				c.setup, request.MaxTokens, request.Natural, c.maxTokens, c.natural)
		}
	}
}

func TestOptionThatAnAPICannotExpressIsRefused(t *testing.T) {
	s := setup{api: "ollama", row: `{"tool_choice":"required"}`}
	if _, err := s.request(t.Context(), s.open(t)); err == nil || !strings.Contains(err.Error(), "tool_choice") {
		t.Errorf("got %v, want an error that names tool_choice", err)
	}
}

func TestOnlyOurOwnFieldsAreNegotiated(t *testing.T) {
	for _, c := range []struct {
		setup
		refused string
		works   bool
	}{
		{setup{api: "chat"}, "temperature", true},
		{setup{api: "chat", sampling: Sampling{Temperature: 1, Seed: new(uint64(1))}}, "seed", true},
		{setup{api: "sglang", sampling: Sampling{Temperature: 1, Seed: new(uint64(1))}},
			"sampling_params.sampling_seed", true},
		{setup{api: "chat", extra: `{"stream_options":{"x":1}}`}, "stream_options.include_usage", true},
		{setup{api: "chat", sampling: Sampling{Temperature: 0.7}}, "temperature", false},
		{setup{api: "chat", sampling: Sampling{TemperatureGiven: true}}, "temperature", false},
		{setup{api: "chat", sampling: Sampling{Seed: new(uint64(1))}}, "seed", false},
		{setup{api: "chat", sampling: Sampling{TopP: new(0.5)}}, "top_p", false},
		{setup{api: "chat", extra: `{"stream_options":{"x":1}}`}, "stream_options.x", false},
		{setup{api: "sglang", extra: `{"sampling_params":{"min_new_tokens":1}}`},
			"sampling_params.min_new_tokens", false},
	} {
		for _, message := range []string{"bad request", "unknown field " + c.refused} {
			target := c.open(t)
			err := target.Try(func() error {
				request, err := c.request(t.Context(), target)
				if err == nil && gjson.GetBytes(request.Body, c.refused).Exists() {
					return NewRefusal(http.StatusBadRequest, []byte(message))
				}
				return err
			})
			if (err == nil) != c.works || (len(target.Refused) == 1) != c.works {
				t.Errorf("%+v, refused with %q: got %v, dropped %q; want it to work: %t",
					c.setup, message, err, target.Refused, c.works)
			}
		}
	}
}

func TestEmptyExtraBodyIsNone(t *testing.T) {
	target := setup{api: "chat"}.open(t)
	want, _ := setup{}.request(t.Context(), setup{api: "chat"}.open(t))
	target.ExtraBody = []byte{}
	if got, err := (setup{}).request(t.Context(), target); err != nil || !bytes.Equal(got.Body, want.Body) {
		t.Errorf("got %+v, %v; want the body %s", got, err, want.Body)
	}
}
