package targets

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"screen/prompt"
)

// embeddingsDialect is all that it takes to add an API whose reply is not streamed.
type embeddingsDialect struct{}

func (embeddingsDialect) Traits() Traits {
	return Traits{Name: "embeddings", path: "/embeddings", underV1: true, reserved: "input", framing: wholeBody}
}

func (embeddingsDialect) defaults(t *Target, _ generation, _ userFields) ([]byte, error) {
	return json.Marshal(struct {
		Model string `json:"model,omitempty"`
	}{t.Model})
}

func (embeddingsDialect) encode(ctx context.Context, t *Target, ask Ask, options []byte) ([]byte, error) {
	input, _, err := t.textOrIDs(ctx, ask)
	return withField("input", input, options), err
}

func (embeddingsDialect) decode(r *Reply, body jsonValue) {
	r.failWith(body.field("error"))
	decodeUsage(&r.total, body.field("usage"))
}

// embeddingsRequest lists the dialect, as a new one would be, and encodes a batch of two prompts in it.
func embeddingsRequest(t *testing.T, options Options) *Request {
	t.Helper()
	before := Dialects
	Dialects = append(slices.Clone(Dialects), embeddingsDialect{})
	t.Cleanup(func() { Dialects = before })

	address, _ := ParseAddress("server:1/v1/embeddings")
	options.Dialect = DialectNamed(address.API)
	target, err := Open(t.Context(), address, pages{}.fetch, options)
	if err != nil {
		t.Fatal(err)
	}
	request, err := target.Request(t.Context(), Ask{Prompts: []prompt.Prompt{greeting, greeting}, Batch: true})
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func TestRequestHoldsOnlyItsDialectsFields(t *testing.T) {
	for want, options := range map[string]Options{
		`{"input":["Hello","Hello"]}`:                {},
		`{"input":["Hello","Hello"],"model":"m"}`:    {Model: "m"},
		`{"input":["Hello","Hello"],"dimensions":2}`: {ExtraBody: []byte(`{"dimensions":2}`)},
	} {
		if got := embeddingsRequest(t, options); got.Path != "/v1/embeddings" || string(got.Body) != want {
			t.Errorf("got %s to %s, want %s to /v1/embeddings", got.Body, got.Path, want)
		}
	}
}

func TestReservedFieldsComeFromTheDialects(t *testing.T) {
	embeddingsRequest(t, Options{})
	want := []string{"stream", "messages", "prompt", "text", "input_ids", "input"}
	if got := ReservedFields(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

const embeddingsReply = `
{
  "data": [{"embedding": [0.5, NaN]}, {"embedding": [1, 2]}],

  "usage": {"prompt_tokens": 8}
}
`

func TestReplyThatIsNotStreamedSucceedsWithoutChunks(t *testing.T) {
	request := embeddingsRequest(t, Options{})
	for _, size := range []int{1, 7, len(embeddingsReply)} {
		reply := Reply{OnChunk: func(_ *Sequence, output []byte) { t.Errorf("got the chunk %q, want none", output) }}
		reply.Reset(request)
		for piece := range slices.Chunk([]byte(embeddingsReply), size) {
			// The caller takes the time of the last rise as the end of the request.
			before := reply.Events()
			reply.Feed(piece)
			if reply.Events() <= before {
				t.Fatalf("pieces of %d: the count of events stayed at %d, want it to rise", size, before)
			}
		}
		err := reply.Close(nil)
		first, second := reply.Sequences[0].Usage, reply.Sequences[1].Usage
		if want := (Usage{Prompt: 4}); err != nil || first != want || second != want {
			t.Errorf("pieces of %d: got %+v and %+v, %v; want %+v twice and no error", size, first, second, err, want)
		}
	}
}

func TestReplyThatIsNotStreamedCanFail(t *testing.T) {
	request := embeddingsRequest(t, Options{})
	for _, c := range []struct {
		body    string
		readErr error
		want    string
	}{
		{`{"error":{"message":"no room"}}`, nil, "no room"},
		{embeddingsReply[:40], nil, "not JSON"},
		{"<title>Sign in</title>", nil, "Sign in"},
		{"", nil, "empty"},
		{"\n", nil, "truncated"},
		{embeddingsReply, io.ErrUnexpectedEOF, "truncated"},
		{strings.Repeat(" ", maxEvent+1), nil, "limit"},
	} {
		var reply Reply
		reply.Reset(request)
		reply.Feed([]byte(c.body))
		if err := reply.Close(c.readErr); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q, ended by %v: got %v, want an error with %q", c.body, c.readErr, err, c.want)
		}
	}
}
