package targets

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// deltas returns n chat events whose delta is given.
func deltas(n int, delta string) []string {
	return slices.Repeat([]string{`{"choices":[{"delta":` + delta + `}]}`}, n)
}

// words returns n events of so many tokens each.
func words(n, tokens int) []string {
	return deltas(n, `{"content":"`+strings.Repeat(" w", tokens)+`"}`)
}

func ending(reason string, tokens int, moreUsage string) []string {
	return []string{
		fmt.Sprintf(`{"choices":[{"delta":{},"finish_reason":%q}]}`, reason),
		fmt.Sprintf(`{"choices":[{"delta":{"content":""}}],"usage":{"completion_tokens":%d%s}}`, tokens, moreUsage),
		"[DONE]",
	}
}

func decodeChat(parts ...[]string) decoded {
	request := &Request{dialect: chatDialect{}, Sequences: 1, MaxTokens: 40}
	return decodeFor(request, events(slices.Concat(parts...)...))
}

func TestSpanHoldsOnlyItsOwnTokens(t *testing.T) {
	const thought30 = `,"completion_tokens_details":{"reasoning_tokens":30}`
	role, end := deltas(1, `{"role":"assistant","content":""}`), ending("length", 40, "")
	empty := func(n int) []string { return deltas(n, `{"content":""}`) }
	counted := func(count int) []string {
		return []string{fmt.Sprintf(`{"choices":[{"delta":{"content":"x"}}],"usage":{"completion_tokens":%d}}`, count)}
	}
	withIDs := func(ids string) []string {
		return []string{`{"choices":[{"delta":{"content":"x"},"token_ids":[` + ids + `]}]}`}
	}
	for name, c := range map[string]struct {
		stream [][]string
		want   int
	}{
		"each token":                  {[][]string{role, words(40, 1), end}, 39},
		"every 4th":                   {[][]string{role, words(10, 4), end}, 36},
		"every 10th":                  {[][]string{words(4, 10), end}, 30},
		"one, then three a step":      {[][]string{role, words(1, 1), words(13, 3), end}, 39},
		"held tokens as empty events": {[][]string{role, slices.Repeat(append(empty(3), words(1, 4)...), 10), end}, 36},
		"empty tail":                  {[][]string{role, words(20, 1), empty(20), end}, 19},
		"empty head":                  {[][]string{role, empty(20), words(20, 1), end}, 19},
		"empty middle":                {[][]string{words(10, 1), empty(20), words(10, 1), end}, 39},
		"empty tail of large steps":   {[][]string{words(5, 4), empty(5), end}, 16},
		"keep-alives":                 {[][]string{empty(7), words(40, 1), empty(7), end}, 39},
		"keep-alives and every 4th":   {[][]string{empty(5), words(10, 4), end}, 36},
		"many keep-alives":            {[][]string{empty(90), words(10, 4), end}, 36},
		"end token":                   {[][]string{words(5, 1), ending("stop", 6, "")}, 4},
		"no usage":                    {[][]string{words(9, 2), empty(3), ending("length", 0, "")}, 8},
		"hidden reasoning":            {[][]string{words(10, 1), ending("length", 40, thought30)}, 9},
		"reasoning in the text":       {[][]string{words(40, 1), ending("length", 40, thought30)}, 39},
		"streamed reasoning": {[][]string{
			deltas(3, `{"reasoning":" w w w w w w w w w w"}`), words(1, 10), ending("length", 40, thought30),
		}, 30},
		"a summary of the reasoning": {[][]string{
			deltas(1, `{"reasoning":"Summary."}`), words(10, 1), ending("length", 40, thought30),
		}, 9},
		"a long summary": {[][]string{
			deltas(4, `{"reasoning":" w w w w"}`), words(5, 2), ending("length", 40, thought30),
		}, 8},
		"only a summary": {[][]string{deltas(2, `{"reasoning":"Hm."}`), ending("length", 30, thought30)}, 0},
		"reasoning in the output's details": {[][]string{
			words(10, 1), ending("length", 40, `,"output_tokens_details":{"reasoning_tokens":30}`),
		}, 9},
		"reasoning beside the counts": {[][]string{words(10, 1), ending("length", 40, `,"reasoning_tokens":30`)}, 9},
		"reasoning counted apart": {[][]string{
			words(10, 4), ending("length", 40, thought30+`,"prompt_tokens":5,"total_tokens":75`),
		}, 36},
		"running usage":   {[][]string{counted(7), counted(9), counted(30), empty(2), end}, 23},
		"unchanged usage": {[][]string{slices.Repeat(counted(40), 40), end}, 39},
		"token ids":       {[][]string{withIDs("1,2,3"), withIDs("4,4"), withIDs("4,4"), withIDs("4,4"), end}, 6},
	} {
		got := decodeChat(c.stream...)
		if tokens := got.Sequences[0].SpanTokens(); tokens != c.want || got.Failure != "" {
			t.Errorf("%s: %d tokens in the span, failure %q; want %d and none", name, tokens, got.Failure, c.want)
		}
	}
}

func TestFinishReasonsThatAreFailures(t *testing.T) {
	for reasons, want := range map[string]struct{ failsShort, failsWhole bool }{
		"stop length eos eos_token tool_calls end_turn STOP MAX_TOKENS stop_sequence limit": {false, false},
		"abort ABORT Error timeout cancelled repetition":                                    {true, true},
		"insufficient_system_resource SAFETY content_filter":                                {true, true},
		"preempted OTHER not_finished":                                                      {true, false},
	} {
		for reason := range strings.FieldsSeq(reasons) {
			for tokens, fails := range map[int]bool{10: want.failsShort, 40: want.failsWhole} {
				got := decodeChat(words(tokens, 1), ending(reason, tokens, "")).Failure
				if strings.Contains(got, "finish reason "+reason) != fails {
					t.Errorf("%s after %d of 40 tokens: got %q, want a failure: %t", reason, tokens, got, fails)
				}
			}
		}
	}
}

func TestBlankReplyFails(t *testing.T) {
	for name, c := range map[string]struct {
		end   []string
		fails bool
	}{
		"full usage":           {ending("length", 40, ""), true},
		"partial character":    {ending("length", 3, ""), false},
		"all hidden reasoning": {ending("length", 40, `,"completion_tokens_details":{"reasoning_tokens":40}`), false},
		"a call with no text":  {ending("tool_calls", 9, ""), false},
	} {
		got := decodeChat(deltas(1, `{"role":"assistant","content":""}`), c.end)
		if (got.Failure != "") != c.fails || got.Sequences[0].Usage.Output == 0 {
			t.Errorf("%s: failure %q, usage %+v; want a failure: %t, and the usage read",
				name, got.Failure, got.Sequences[0].Usage, c.fails)
		}
	}
}

func TestPythonNumbersAreMendedOnlyOutsideStrings(t *testing.T) {
	event := `{"choices":[{"delta":{"content":"\"NaN\" to Infinity"},"logprobs":[NaN,-Infinity]}]}`
	got := decodeChat([]string{event, "[DONE]"})
	if want := []string{`"NaN" to Infinity`}; !slices.Equal(got.Chunks, want) {
		t.Errorf("got %q (%s), want %q", got.Chunks, got.Failure, want)
	}
}
