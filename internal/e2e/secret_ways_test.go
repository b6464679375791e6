//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"screen/internal/sim"
)

// keyMarks are what is left of a key in any spelling. The second is the start of "me:hunter" in base64.
var keyMarks = []string{"hunter", "bWU6aHVudGVy"}

// echoRequest is a server that refuses every request after the first, and repeats all that it was sent.
func echoRequest(x *exchange) {
	if x.nth == 0 {
		x.answer()
		return
	}
	user, password, _ := x.request.BasicAuth()
	query, _ := url.QueryUnescape(x.request.URL.RawQuery)
	echo := fmt.Sprintln(user, password, x.request.URL, query, x.request.URL.Query().Encode(), x.body.Get("x").Raw)
	for _, name := range []string{"Authorization", "X-Api-Key", "X-Custom", "Cookie"} {
		echo += x.request.Header.Get(name) + " "
	}
	http.Error(x, echo, http.StatusInternalServerError)
}

// lookEverywhere shows a run in every format, and searches all output and files for a key.
func (j *job) lookEverywhere() {
	j.Helper()
	j.sh(`export GITHUB_STEP_SUMMARY=summary.md; screen list
		for format in table markdown html json jsonl csv; do screen report x --format $format; done
		screen diff x other --force --format html`).omits(keyMarks...)
	j.leaksNothing(keyMarks...)
}

// everyOutput holds the flags with which a run goes to every place that it can.
const everyOutput = ` --label x --repeat 1 --out out.jsonl --after 'cp "$1" after.json' `

func TestNoWayToSendAKeyLeaksIt(t *testing.T) {
	slow(t)
	t.Parallel()
	for name, line := range map[string]string{
		"flag":               `screen --api-key hunter22`,
		"flag with =":        `screen --api_key=hunter22`,
		"flag given twice":   `screen --api-key hunter11 --api-key hunter22`,
		"short key":          `screen --api-key hunter`,
		"environment":        `SCREEN_API_KEY=hunter22 screen`,
		"config":             `echo 'api-key: hunter22' > $TMPDIR/c; screen --config $TMPDIR/c`,
		"config's header":    `echo 'header: ["X-Api-Key: hunter22"]' > $TMPDIR/c; screen --config $TMPDIR/c`,
		"config's body":      `echo 'extra-body: {x: {token: hunter22}}' > $TMPDIR/c; screen --config $TMPDIR/c`,
		"token scheme":       `screen -H 'Authorization: token hunter22'`,
		"joined header":      `screen -HX-Api-Key:hunter`,
		"unknown header":     `screen --header='X-Custom: hunter-of-snarks'`,
		"cookie":             `screen -H 'Cookie: a=hunter22; b=hunter33'`,
		"basic header":       `screen -H 'Authorization: Basic bWU6aHVudGVyMjI='`,
		"password":           `screen --base-url http://me:hunter%2f22@$HOST`,
		"user alone":         `screen --base-url hunter22@$HOST`,
		"key as user":        `screen --base-url http://hunter22:x@$HOST`,
		"query with +":       `screen --base-url "$HOST/v1?key=hunter+22"`,
		"query with %2f":     `screen --base-url "$HOST/v1?a=1&code=hunter%2f22%3D"`,
		"query with ;":       `screen --base-url "$HOST/v1?key=hunter;22"`,
		"bare query":         `screen --base-url "$HOST/v1?hunter22"`,
		"fragment":           `screen --base-url "$HOST/v1#hunter22"`,
		"path":               `screen --base-url $HOST/hunter0123456789abcdef/v1`,
		"URL in environment": `SCREEN_BASE_URL="me:hunter22@$HOST?sig=hunter33" screen`,
		"body's token":       `screen --extra-body '{"x":{"token":"hunter22"}}'`,
		"body's header": `screen --extra-body ` +
			`'{"x":{"extra_headers":{"Authorization":"Bearer hunter22","X-A":"hunter33"}}}'`,
		"body's credentials": `screen --extra-body '{"x":[{"credentials":{"a":["hunter\u002f22"]}}]}'`,
		"body's URL":         `screen --extra-body '{"x":["https://hunter22@host/?sig=hunter33"]}'`,
		"another flag":       `screen --api-key hunter22 --tokenizer hunter22`,

		"hook's variable": `screen --before 'TOKEN=hunter22 env'`,
		"hook's URL":      `screen --before 'echo https://hunter22@host hunter22'`,
		"hook's header":   `screen --before 'echo -H "Authorization: token hunter22"'`,
		"hook's login":    `screen --before 'echo -u me:hunter'`,
		"hook's word":     `screen --before ': hunter'`,
		"hook's trace":    `screen --before 'set -x; true hunter22'`,
		"hook's own env":  `GITHUB_TOKEN=hunter22 screen --before 'echo $GITHUB_TOKEN'`,
		"attachment": `screen --before 'printf "{\"a\":[{\"authToken\":\"hun%s\"}]}" ter > $TMPDIR/a' ` +
			`--attach a=$TMPDIR/a`,
	} {
		t.Run(name, func(t *testing.T) {
			u := parallelUser(t)
			u.mock(chat, (*exchange).answer)
			u.sh("screen --label other --repeat 1" + chat.load(1, 2)).exits(0)
			u.set("HOST", strings.TrimPrefix(u.mock(chat, echoRequest).URL, "http://"))
			j := u.sh(line + everyOutput + chat.load(1, 2)).exits(0).says("HTTP 500")
			j.lookEverywhere()
		})
	}
}

func TestNoWayToGiveAServerAKeyLeaksIt(t *testing.T) {
	slow(t)
	t.Parallel()
	for name, line := range map[string]string{
		"two keys":       `screen --serve './serve {port} --api-key hunter22 hunter'`,
		"a list":         `screen --serve './serve {port} --api-key hunter,hunter22'`,
		"one dash":       `screen --serve './serve {port} -api-key=hunter22'`,
		"unknown flag":   `screen --serve './serve {port} -k hunter/of+snarks'`,
		"operand":        `screen --serve './serve {port} hunter22'`,
		"assignment":     `screen --serve 'HF_TOKEN=hunter ./serve {port}'`,
		"plain variable": `K=hunter screen --serve './serve {port} --api-key "$K"'`,
		"inherited":      `HF_TOKEN=hunter22 screen --serve './serve {port}'`,
		"inherited URL":  `INDEX=https://me:hunter22@host screen --serve './serve {port} "${INDEX#*me:}"'`,
		"nested shell":   `screen --serve 'sh -c "./serve {port} --token hunter"'`,
		"nested operand": `screen --serve 'sh -c "./serve {port} hunter-of-snarks"'`,
		"JSON":           `screen --serve './serve {port} --options "{\"a\":{\"secret\":\"hunter\"}}"'`,
		"comment":        `screen --serve './serve {port} # hunter'`,
		"here-document":  "screen --serve './serve {port} <<END\nhunter\nEND'",
		"file":           `echo hunter > $TMPDIR/keys; screen --serve './serve {port} --api-key-file $TMPDIR/keys'`,
		"file from hook": `screen --before 'printf "hun%s\n" ter > $TMPDIR/keys' ` +
			`--serve './serve {port} --api-key-file $TMPDIR/keys'`,
		"command in file": `echo 'serve: ./serve {port} --api-key hunter' > $TMPDIR/c; screen --config $TMPDIR/c`,
	} {
		t.Run(name, func(t *testing.T) {
			u := parallelUser(t)
			u.write("serve", "#!/bin/sh\nprintf '%s\\n' chatter \"$@\" $HF_TOKEN; cat $TMPDIR/keys\n"+
				"test -n \"$DIE\" || exec screen sim --step 1ms --port $1\n")
			u.simulate(nil)
			u.sh("screen --label other --repeat 1" + small).exits(0)
			u.sh("export DIE=1; " + line + everyOutput + small).exits(2).says("| chatter").lookEverywhere()
			u.sh(line + everyOutput + small).exits(0).lookEverywhere()
			u.sh("cat summary.md").says("launch command")
		})
	}
}

func TestRefusalsQuoteNoKey(t *testing.T) {
	u := parallelUser(t)
	for flags, cause := range map[string]string{
		"-api-key=hunter22":          "two dashes",
		"-apikey=hunter22":           "unknown flag: -a",
		"---api-key=hunter22":        "too many dashes",
		"--apikey hunter22":          "unknown flag: --apikey",
		"--token=hunter22":           "unknown flag: --token",
		"--api-key:hunter22":         "unknown flag: --api-key",
		"'--api-key hunter22'":       "unknown flag: --api-key",
		"--api-keyhunter22":          "unknown flag",
		"--api-key hunter11 hunter2": "neither a command nor a flag's value",
		"-c --api-key=hunter22":      "--concurrency needs a value",
		"-l --api-key=hunter22":      "--label needs a value",
		"-H hunter22":                "Name: value",
		"--base-url me:hunter/2@[":   "not a server's address",
		"--extra-body '{a:hunter}'":  "not a JSON object",
		"diff -api-key=hunter22":     "unknown flag: -a",
	} {
		u.sh("screen " + flags).exits(2).says(cause).leaksNothing(keyMarks...)
	}
	for config, cause := range map[string]string{
		"api-key: *hunter22":                  "quotes",
		`api-key: "hunter22`:                  "yaml",
		"{api-key:hunter22}":                  `no flag "api-key"`,
		"{api-key: a,hunter22}":               "no flag",
		"extra-body: {token: !!int hunter22}": "cannot decode",
		"extra-body: {[hunter22]: 1}":         "invalid map key",
	} {
		u.sh("echo '" + config + "' > $TMPDIR/c; screen --config $TMPDIR/c").
			exits(2).says(cause).leaksNothing(keyMarks...)
	}
}

func TestBothSidesOfABKeepTheirKeysAndShowTheirDifference(t *testing.T) {
	u := parallelUser(t)
	u.sh(`GITHUB_STEP_SUMMARY=summary.md screen ab --budget 3 --repeat 1 --out out.jsonl` + small +
		` --a-cmd 'TOKEN=hunter11 screen sim --step 1ms --slots 8 --port {port}'` +
		` --b-cmd 'TOKEN=hunter33 screen sim --step 1ms --slots 4 --port {port}'` +
		` --a-extra-body '{"token":"hunter22"}' --b-extra-body '{"token":"hunter44"}'`).
		leaksNothing(keyMarks...)
	u.sh("cat summary.md").says("--slots 8", "--slots 4")
}

func TestKeyAcrossTheCutOfAnEndlessLineIsHidden(t *testing.T) {
	u := parallelUser(t)
	u.sh(`HF_TOKEN=hunter22 screen --serve 'head -c 1048570 /dev/zero | tr "\0" .; echo $HF_TOKEN # {port}'`).
		exits(2).says("| [redacted]").leaksNothing(keyMarks...)
}

func TestRedactionLeavesOtherTextAlone(t *testing.T) {
	t.Parallel()
	const (
		headers = ` -H 'X-Priority: 1' -H 'Content-Type: application/json' -H 'X-Team: core' --api-key llama `
		body    = `{"chat_template_kwargs":{"bos_token":"llama"},"max_tokens":1,"stop_token_ids":[1],"top_k":1}`
		answer  = "1 llama of the core team likes application/json"
	)
	t.Run("the record", func(t *testing.T) {
		u := parallelUser(t)
		u.simulate(func(c *sim.Config) { c.Model, c.APIKey = "llama-3-8b", "llama" })
		const flags = "screen run -c 1 --repeat 1 --output-tokens 4 --no-tag -l llama --model llama-3-8b "
		u.sh(flags + "--before=true" + headers).exits(0)
		run := u.saved("llama")
		want := flags + "--before [redacted] " +
			"-H 'X-Priority: [redacted]' -H 'Content-Type: [redacted]' -H 'X-Team: [redacted]' --api-key [redacted]"
		if run.Command != want {
			t.Errorf("the command is\n%s\nwant\n%s", run.Command, want)
		}
		got := run.Config.Model + " " + run.Server.Model + " " + run.Config.BaseURL
		if want := "llama-3-8b llama-3-8b http://127.0.0.1:"; !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
	t.Run("a model that a variable holds", func(t *testing.T) {
		u := parallelUser(t)
		u.set("MODEL_KEY", "llama-3-8b")
		u.simulate(func(c *sim.Config) { c.Model = "llama-3-8b" })
		for _, flags := range []string{"", "--model llama-3-8b"} {
			u.sh("screen -l x --repeat 1" + small + flags).exits(0).omits("redacted")
			run := u.saved("x")
			if got := run.Command + run.Config.Model + run.Server.Model; strings.Contains(got, "redacted") {
				t.Errorf("got %q, want the model's name", got)
			}
		}
	})
	t.Run("an answer", func(t *testing.T) {
		u := parallelUser(t)
		u.mock(chat, func(x *exchange) { x.chunk(answer); x.end(1) })
		u.write("cases.jsonl", `{"prompt":"a","expect":"`+answer+`"}`)
		u.sh("screen check -l x --only cases --cases cases.jsonl --extra-body '" + body + "'" + headers).exits(0)
		run := u.saved("x")
		if got := run.Rounds[0].Requests[0].Output; got != answer || string(run.Config.ExtraBody) != body {
			t.Errorf("got %q and %s, want %q and %s", got, run.Config.ExtraBody, answer, body)
		}
	})
	t.Run("a message", func(t *testing.T) {
		u := parallelUser(t)
		u.mock(chat, func(x *exchange) {
			http.Error(x, "1 core of llama-3-8b wants application/json; invalid key: llama", http.StatusUnauthorized)
		})
		u.sh("screen" + small + headers).exits(2).
			says("1 core of llama-3-8b wants application/json; invalid key: [redacted];")
	})
}
