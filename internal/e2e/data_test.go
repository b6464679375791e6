//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"screen/result"
)

// writeRows writes a dataset whose prompts are "row" and ever more x's.
func (u *user) writeRows(count int) {
	var rows strings.Builder
	for i := range count {
		fmt.Fprintf(&rows, `{"question":"row %s","answer":"%c"}`+"\n", strings.Repeat("x", 3*i), 'A'+i%4)
	}
	u.write("rows.jsonl", rows.String())
}

// sentBy returns the prompt tokens of each round's requests, in the order of their indexes.
func sentBy(runs ...*result.Run) (rounds [][]int) {
	for i := range runs[0].Rounds {
		var requests []result.Request
		for _, run := range runs {
			requests = append(requests, run.Rounds[i].Requests...)
		}
		slices.SortFunc(requests, func(a, b result.Request) int { return a.Index - b.Index })
		var sizes []int
		for _, r := range requests {
			sizes = append(sizes, *r.PromptTokens)
		}
		rounds = append(rounds, sizes)
	}
	return rounds
}

func TestRoundsReachTheLongestRows(t *testing.T) {
	u := parallelUser(t)
	u.writeRows(1000)
	server := u.mock(chat, func(x *exchange) {
		if strings.Count(x.prompt(), "x") >= 3*900 {
			http.Error(x, "too long", http.StatusInternalServerError)
			return
		}
		x.answer()
	})
	u.sh("screen --label x --dataset rows.jsonl -c 8 --repeat 3")
	run, rows := u.saved("x"), map[int]bool{}
	for _, round := range run.Rounds {
		u.within(round, result.ErrorRate, 1.0/16, 2.0/16)
	}
	for _, x := range server.seen() {
		if !strings.Contains(x.prompt(), "row ") {
			continue
		}
		rows[len(x.prompt())] = true
		if got := max(x.body.Get("max_tokens").Int(), x.body.Get("max_completion_tokens").Int()); got != 256 {
			t.Fatalf("a row whose answer is a letter asked for %d tokens, want 256", got)
		}
	}
	if len(rows) != 48 || run.Config.Rounds != result.Walking {
		t.Errorf("got %d different rows in rounds marked %q, want 48 and %q",
			len(rows), run.Config.Rounds, result.Walking)
	}
}

func TestLikeRoundsSendTheSameRows(t *testing.T) {
	u := parallelUser(t)
	u.writeRows(200)
	u.mock(chat, (*exchange).answer)
	const flags = " --dataset rows.jsonl --output-tokens 4 --repeat 3 -c 2 "
	u.sh("screen --label whole -n 6" + flags).exits(0)
	u.sh("screen --label s0 --shard 0/2 -n 6" + flags).exits(0)
	u.sh("screen --label s1 --shard 1/2 -n 6" + flags).exits(0)
	got, want := sentBy(u.saved("s0"), u.saved("s1")), sentBy(u.saved("whole"))
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("two shards sent %v, want %v", got, want)
	}

	u.sh("screen --label a --duration 50ms" + flags).exits(0)
	u.sh("screen --label b --duration 50ms" + flags).exits(0)
	a, b := sentBy(u.saved("a")), sentBy(u.saved("b"))
	for i := range a {
		if n := min(len(a[i]), len(b[i])); !slices.Equal(a[i][:n], b[i][:n]) || i > 0 && a[i][0] == a[0][0] {
			t.Errorf("round %d sent %v and %v, want the same rows, and others than the first round's", i, a[i], b[i])
		}
	}
}

func TestRangesGiveEachRoundOtherLengths(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	u.sh("screen --label x -c 2 --input-tokens 256-2k --output-tokens 2-21").exits(0)
	run, outputs := u.saved("x"), map[int]bool{}
	for _, round := range run.Rounds {
		u.within(round, result.PromptTokens, 1130, 1175)
		u.within(round, result.OutputTokens, 11.5, 11.5)
		for _, r := range round.Requests {
			outputs[*r.OutputTokens] = true
		}
	}
	inputs := slices.Compact(slices.Sorted(slices.Values(slices.Concat(sentBy(run)...))))
	if len(inputs) <= 8 || len(outputs) <= 4 || run.Config.Rounds != result.Walking {
		t.Errorf("got inputs %v and outputs %v in rounds marked %q, want more than one round's",
			inputs, outputs, run.Config.Rounds)
	}
	u.round(small)
	equal(u, "the mark on rounds of one length", u.saved("one").Config.Rounds, "")
}

func TestTurnsAskForTheirOwnLengths(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	u.write("chat.jsonl", `{"turns":[{"text":"one","output_length":3},{"text":"two","output_length":9}]}`)
	var got []int
	for _, r := range u.round("--dataset chat.jsonl --turns 2 -c 1 -n 1").Requests {
		got = append(got, *r.OutputTokens)
	}
	if want := []int{3, 9}; !slices.Equal(got, want) {
		t.Errorf("got %v tokens, want %v", got, want)
	}
}

func TestRowsThatTheFlagsCannotSendAreRefused(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	for _, c := range []struct{ rows, flags, cause, remedy string }{
		{`{"prompt":"a","image":"data:x"}`, "--api completions", "tools or images", "--ignore-fields image"},
		{`{"prompt":"a","top_k":1} "b"`, "--batch 2", "differ in their options", "--ignore-fields top_k"},
		{`{"prompt":"a","max_tokens":1} "b"`, "--batch 2", "differ in their output lengths", "--output-tokens 2"},
	} {
		u.write("rows.jsonl", c.rows)
		command := "screen --repeat 1 --dataset rows.jsonl " + c.flags
		u.sh(command).exits(2).says(c.cause)
		u.sh(command + " --output-tokens 2 " + c.remedy).exits(0)
	}
}

func TestRowsGoOnlyToListedModels(t *testing.T) {
	const base, adapter = `{"id":"m"}`, `,{"id":"lora","parent":"m"}`
	for _, c := range []struct{ cards, flags, want, note string }{
		{base, "", "m m m m", "does not list: gpt-4, lora"},
		{base + adapter, "", "lora lora m m", "the models that they name: lora"},
		{base + adapter, "--model m", "m m m m", "--model takes the place of the rows' own: gpt-4, lora"},
	} {
		u, server := newUser(t), newMockServer(chat, (*exchange).answer)
		handler := server.Config.Handler
		server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/v1/models" {
				_, _ = io.WriteString(w, `{"data":[`+c.cards+`]}`)
				return
			}
			handler.ServeHTTP(w, r)
		})
		server.Start()
		u.Cleanup(server.Close)
		u.use(server.URL)
		u.write("rows.jsonl", `{"model":"gpt-4","turns":["row","b"],"id":1} {"model":"lora","turns":["row","b"]}`)
		u.sh("screen --dataset rows.jsonl --turns 2 -c 1 -n 2 --repeat 1 "+c.flags).
			exits(0).says(c.note, "not sent: id")
		var models []string
		for _, x := range server.seen() {
			if strings.HasSuffix(x.prompt(), "row") {
				models = append(models, x.body.Get("model").Str)
			}
		}
		slices.Sort(models)
		if strings.Join(models, " ") != c.want {
			t.Errorf("%s %s: got the models %q, want %s", c.cards, c.flags, models, c.want)
		}
	}
}

func TestKeyInARowIsNotStored(t *testing.T) {
	u := parallelUser(t)
	u.mock(chat, func(x *exchange) {
		if key := x.body.Get("api_key"); key.Exists() {
			http.Error(x, "unwelcome "+key.Str, http.StatusInternalServerError)
			return
		}
		x.answer()
	})
	u.write("rows.jsonl", `"a" {"prompt":"b","extra_body":{"api_key":"hunter2secret"}}`)
	u.sh("screen --label x --dataset rows.jsonl -c 1 -n 2 --repeat 1").omits("hunter2")
	if got := fmt.Sprint(u.saved("x").Rounds[0].Errors); !strings.Contains(got, "unwelcome [redacted]") {
		t.Errorf("got the errors %s, want the key hidden", got)
	}
}

func TestTraceInSecondsNeedsItsUnit(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	u.write("trace.csv", "timestamp,input_length,output_length\n500.25,100,2\n500.75,100,2\n")
	u.sh("screen --trace trace.csv").exits(2).says("seconds", "--trace-unit")
	u.atLeast(u.round("--trace trace.csv --trace-unit s"), result.Wall, 0.5)
}

func TestSearchSeesAMissThatAHandfulWouldNot(t *testing.T) {
	u := parallelUser(t)
	u.mock(chat, func(x *exchange) {
		if x.nth%30 == 29 {
			http.Error(x, "busy", http.StatusInternalServerError)
			return
		}
		time.Sleep(5 * time.Millisecond)
		x.chunks(1, 0)
		x.end(1)
	})
	j := u.sh("screen search --label x --prompt hello --output-tokens 1 --warmup 0 --max 1 --slo e2e:1m")
	if j.code == 2 && strings.Contains(j.text(), "client is the limit") {
		t.Skip("the machine is too busy")
	}
	j.exits(1)
	if rounds := u.saved("x").Rounds; rounds[len(rounds)-1].NRequests != 200 {
		t.Errorf("the last round had %d requests, want 200", rounds[len(rounds)-1].NRequests)
	}
}

func TestImportedSetUpsAreNeverOneSide(t *testing.T) {
	u := parallelUser(t)
	const line = `{"engine":%q,"request_rate":5,"duration":20,"completed":100,` +
		`"total_output_tokens":900,"median_ttft_ms":%d}`
	north, south := fmt.Sprintf(line, "north", 111), fmt.Sprintf(line, "south", 777)
	u.write("both.json", north+south)
	u.write("one-north.json", north)
	u.write("one-south.json", south)
	for _, operand := range []string{"both.json", "'one-*.json'"} {
		u.sh("screen report "+operand).exits(0).says("engine=north", "111", "engine=south", "777").omits("444")
		u.sh("screen diff one-north.json " + operand).exits(2).says("several labels")
	}
}
