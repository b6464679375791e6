package redact

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"
)

func secretsOf(keys ...string) (s Secrets) {
	for _, key := range keys {
		s.Add(key)
	}
	return s
}

// checkHiding checks that hide turns each text into its value, or leaves it alone if that is empty.
func checkHiding(t *testing.T, hide func(string) string, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if want == "" {
			want = text
		}
		if got := hide(text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func message(s Secrets) func(string) string {
	return func(text string) string { return s.Message(errors.New(text)) }
}

func TestKeyIsHiddenInEverySpelling(t *testing.T) {
	checkHiding(t, secretsOf(`s3/cr+et&"é`).Hide, map[string]string{
		`(s3/cr+et&"é)`:                  "([redacted])",
		`s3%2Fcr%2Bet%26%22%C3%A9`:       Mark,
		`s3%2fcr%20et%26%22%c3%a9`:       Mark,
		`s3%252Fcr et&"é`:                Mark,
		`s3\/cr\u002Bet\u0026\\\"\u00e9`: Mark,
		`s3/cr+et&amp;&#34;é`:            Mark,
		`s3/cr-et&"é`:                    "",
	})
}

func TestOverlappingKeysLeaveNoRest(t *testing.T) {
	s := secretsOf("hunter22", "er22-extra", "redacted")
	checkHiding(t, s.Hide, map[string]string{"a hunter22-extra b": "a [redacted] b"})
}

func TestAddingToACopyLeavesTheOriginal(t *testing.T) {
	original := slices.Grow(secretsOf("hunter22"), 10)
	one, other := original, original
	one.Add("a-much-longer-key-1")
	other.Add("a-much-longer-key-2")
	const text = "hunter22 a-much-longer-key-1 a-much-longer-key-2"
	checkHiding(t, original.Hide, map[string]string{text: "[redacted] a-much-longer-key-1 a-much-longer-key-2"})
	checkHiding(t, one.Hide, map[string]string{text: "[redacted] [redacted] a-much-longer-key-2"})
}

func TestOrdinaryKeyIsHiddenOnlyAsAWordOfAMessage(t *testing.T) {
	s := secretsOf("llama", "1", "deepseek")
	checkHiding(t, message(s), map[string]string{
		"invalid key: llama.":                         "invalid key: [redacted].",
		"Bearer%20llama, \x1b[1mllama":                "Bearer%20[redacted], \x1b[1m[redacted]",
		"HTTP 401 from 127.0.0.1: bad key 1":          "HTTP 401 from 127.0.0.1: bad key [redacted]",
		"llama-3-8b llama:8b /srv/llama/m llama.cpp":  "",
		"ollama meta-llama deepseek-r1 http://llama/": "",
	})
	checkHiding(t, s.Hide, map[string]string{"1 llama, deepseek-r1": "", "use deepseek": "use [redacted]"})
}

func TestHeadersAreKeysByNameOrByValue(t *testing.T) {
	var s Secrets
	for _, line := range []string{
		"X-Priority: 1", "Content-Type: application/json", "X-Team: core", "X-Colour: blue", "X-Wait: 1.5s",
		"X-Auth: abc", "X-Thing: my-own-phrase", "X-Other: a1b2c3d4", "Cookie: a=hunter22; b=hunter33",
		"Authorization: Basic bWU6aHVudGVyNDQ=",
	} {
		name, value, _ := strings.Cut(line, ":")
		s.AddHeader(name, value)
	}
	checkHiding(t, message(s), map[string]string{
		"1 blue core sent application/json in 1.5s":             "",
		"abc my-own-phrase a1b2c3d4 hunter22 hunter33 hunter44": strings.TrimSpace(strings.Repeat(Mark+" ", 6)),
	})
}

func TestEchoedHeaderIsHiddenWhateverItsName(t *testing.T) {
	for _, name := range []string{"X-Api-Key-Name", "X-Access-Control", "X-Auth-Mode", "X-Model", "X-Foo"} {
		for _, value := range []string{"Zq7inventedK", "hunter2", "ab12c", "swordfish", "correct-horse", "12345678"} {
			var whole, part Secrets
			whole.AddHeader(name, value)
			part.AddHeader(name, "user="+value)
			checkHiding(t, message(whole), map[string]string{name + " " + value: name + " " + Mark})
			checkHiding(t, message(part), map[string]string{"bad user " + value: "bad user " + Mark})
		}
	}
}

func TestBodyLosesAKeyAfterAScheme(t *testing.T) {
	values := []string{"Bearer hunter2", "bearer sesame", "send Bearer hunter2 on", "Key hunter2a1b2c3d4e5f6"}
	for _, value := range values {
		var s Secrets
		body := `{"forward":"` + value + `"}`
		s.AddJSON(body)
		got := string(s.HideJSON([]byte(body))) + message(s)("refused "+value)
		if strings.Contains(got, "hunter") || strings.Contains(got, "sesame") {
			t.Errorf("got %s, want no key", got)
		}
	}
	checkHiding(t, Secrets{}.HideInLog, map[string]string{"a bearer token is needed for Bearer authentication": ""})
}

func TestModelIsNoSecretForBeingInherited(t *testing.T) {
	const random = "Zq7inventedKey4Xw9LmPt"
	environment := []string{"MODEL_KEY=llama-3-8b", "A_KEY=qwen3:8b-q4_0", "B_KEY=also-given", "C_KEY=" + random}
	var s Secrets
	s.AddEnvironment(environment)
	s.Add("also-given")
	checkHiding(t, s.HideCommand, map[string]string{"serve --model llama-3-8b": "", "vllm serve llama-3-8b": ""})
	checkHiding(t, s.Hide, map[string]string{"llama-3-8b": Mark})
	for _, model := range []string{"meta/llama-3-8b", "qwen3:8b-q4_0", "also-given", random} {
		s.SpareModel(model)
	}
	s.AddEnvironment(environment)
	checkHiding(t, s.Hide, map[string]string{
		"meta/llama-3-8b": "", "qwen3:8b-q4_0": "", "also-given": Mark, random: Mark,
	})
}

func TestURLs(t *testing.T) {
	checkHiding(t, URLs, map[string]string{
		"see https://me:p@ss@host/v1?a=b&c#d.": "see https://[redacted]@host/v1?a=[redacted]&[redacted].",
		"http://me:p/ss@host and s3://k@b":     "http://[redacted]@host and s3://[redacted]@b",
		"http://host:80/@cf/model, why?":       "",
		"http://[redacted]@h?a=[redacted]":     "",
	})
}

func TestAddressesThatDifferByAnIDStayApart(t *testing.T) {
	for _, id := range []string{"0123456789abcdef", "3f2b8c1e-9d4a-4e7b-a1c2-01234567890"} {
		var s Secrets
		a, b := "http://host/"+id+"0/x", "http://host/"+id+"1/x"
		for _, address := range []string{a, b} {
			u, _ := url.Parse(address)
			s.AddURL(u)
		}
		a, b = s.Hide(a), s.Hide(b)
		if a == b || strings.Contains(a+b, "0123456789") {
			t.Errorf("got %s and %s, want two addresses without their IDs", a, b)
		}
	}
}

func TestLogLines(t *testing.T) {
	var s Secrets
	s.AddEnvironment([]string{
		"HF_TOKEN=hunter11", "API_KEY_PROD=hunter12", "PGPASSWORD=hunter13", "INDEX=https://hunter14@host",
		"USE_AUTH=1", "MAX_TOKENS=4096", "PWD=/home/me", "SSH_AUTH_SOCK=/tmp/agent.1", "TOKENIZERS_PARALLELISM=false",
	})
	checkHiding(t, s.HideInLog, map[string]string{
		"hunter11 hunter12 hunter13 hunter14":            "[redacted] [redacted] [redacted] [redacted]",
		"1 4096 /home/me /tmp/agent.1 false":             "",
		"Args(api_key='hunter22', ssl_password=None)":    "Args(api_key='[redacted]', ssl_password=None)",
		"args: {'api_key': ['hunter22', 'hunter33']}":    "args: {'api_key': [[redacted]]}",
		`{\"hf_token\": \"hunter22\"}`:                   `{\"hf_token\": \"[redacted]\"}`,
		"+ serve --api-key hunter22,hunter33 --port 1":   "+ serve --api-key [redacted] --port 1",
		"> Authorization: token hunter22":                "> Authorization: token [redacted]",
		"GET /v1/models?key=hunter22&n=1":                "GET /v1/models?key=[redacted]&n=1",
		"EOS token = 128009 '<|eot|>', eos_token='</s>'": "",
		"first token: 12.5 ms; unknown key: rope":        "",
		"--max-tokens 5 --api-key $KEY --no-auth --port": "",
	})
}

func TestLongMessageKeepsItsRemedyAndNoPartOfASecret(t *testing.T) {
	got := message(secretsOf("hunter22"))(strings.Repeat("hunter22\n", 500) + "do this")
	if strings.ContainsAny(got, "\n2") || !strings.HasSuffix(got, "do this") || len(got) > 600 {
		t.Errorf("got %q, want one short line with the remedy and no key", got)
	}
}

func TestJSONLosesItsKeysAndNothingElse(t *testing.T) {
	s := secretsOf("hunter22", "llama")
	checkHiding(t, func(text string) string { return string(s.HideJSON([]byte(text))) }, map[string]string{
		` {"a": [{"b": {"Authorization": "x y"}}], "token": "t"}`: `{"a": [{"b": {"Authorization": "[redacted]"}}], ` +
			`"token": "[redacted]"}`,
		`{"credentials":{"u":["me"],"n":123456},"n":123456}`: `{"credentials":{"u":["[redacted]"],"n":"[redacted]"},` +
			`"n":123456}`,
		`{"extra_headers":{"X-A":"b"},"apiKey":123456}`: `{"extra_headers":{"X-A":"[redacted]"},"apiKey":"[redacted]"}`,
		`[{"name":"HF_TOKEN","value":"t"},["--api-key","k"]]`: `[{"name":"HF_TOKEN","value":"[redacted]"},` +
			`["--api-key","[redacted]"]]`,
		`{"hunter22":"a hunter22","u":"http://k@h/?q=k"}`: `{"[redacted]":"a [redacted]",` +
			`"u":"http://[redacted]@h/?q=[redacted]"}`,
		`"x --api-key k"`: `"x --api-key [redacted]"`,

		`{"max_tokens":5,"stop_token_ids":[128009],"top_k":1,"chat_template_kwargs":{"bos_token":"<s>"}}`:    "",
		`{"tokens":123456789,"token":50256,"ms_per_token":1.50,"token_usage":{"all":123456789},"pass":1319}`: "",
		`{"sort_key":"latency","arch":"llama","commit":"0123456789abcdef0123","api_key":null,"auth":""}`:     "",
		`{"schema":{"properties":{"password":{"type":"string"}}},"tags":[{"key":"a","value":"\u00e9"}]}`:     "",
	})
}
