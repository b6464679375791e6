package redact

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func withoutDigest(command string) string {
	return regexp.MustCompile(` # [[:xdigit:]]{4}$`).ReplaceAllString(Secrets{}.HideCommand(command), " #")
}

func TestUsualCommandsAreShownWhole(t *testing.T) {
	t.Setenv("KEY", "hunter22")
	checkHiding(t, withoutDigest, map[string]string{
		"main/llama-server -m m.gguf --port {port} -np 8 -c 131072 -fa on -ctk q8_0 -ts 1,1":                   "",
		"vllm serve Qwen/Qwen2.5-7B --dtype bfloat16 --max-num-batched-tokens=8192 --api-key $KEY":             "",
		"CUDA_VISIBLE_DEVICES=0,1 python -m sglang.launch_server --model-path org/m --mem-fraction-static 0.8": "",
		`cd build && exec bin/server --host 0.0.0.0 --step 20ms -m "$HOME/my.gguf" >server.log 2>&1`:           "",
		"docker run --rm --gpus all -p {port}:8000 -v /data/hf:/hf vllm/vllm-openai:v0.6.0 --model m":          "",
		"OLLAMA_HOST=127.0.0.1:{port} taskset -c 0-3 ollama serve":                                             "",
		`C:\llama\llama-server.exe -m C:\models\m.gguf --api-key-file keys.txt`:                                "",
		`serve --speculative-config '{"method":"ngram","num_speculative_tokens":3}'`:                           "",
		"": "",
	})
}

func TestWhatCannotBeVettedIsWithheld(t *testing.T) {
	checkHiding(t, withoutDigest, map[string]string{
		"serve --api-key one two 12345 --port {port}": "serve --api-key [redacted] [redacted] [redacted] --port {port}",
		"serve -api-key=one -hft -two -np 4":          "serve -api-key=[redacted] -hft [redacted] -np 4",
		"export TOKEN=1234; A=word serve # comment":   "export TOKEN=[redacted]; A=[redacted] serve #",
		"./start.sh word -k word -pPASSWORD {port}":   "./start.sh [redacted] -k [redacted] [redacted] {port} #",
		"sh -c 'serve word' ${A:-word} $(echo word)":  "sh -c [redacted] [redacted] [redacted] #",
		"serve --model https://word@host/m":           "serve --model [redacted] #",
		`serve --x '{"hf_token":"word"}'`:             `serve --x '{"hf_token":"[redacted]"}'`,
		"A=(word word) serve":                         "[redacted] #",
		"serve 'word":                                 "[redacted] #",
	})
	for _, command := range []string{
		"cat <<END\nword\nEND\nserve", "for k in word; do serve; done", "serve <<<word", "A=(word)",
	} {
		if got := (Secrets{}).HideCommand(command); strings.Contains(got, "word") {
			t.Errorf("%q: got %q, want it without the word", command, got)
		}
	}
}

func TestSettingsAndPathsHoldNoKey(t *testing.T) {
	random := []string{"Zq7inventedKey4Xw9LmPt", "a1b2c3d4e5f6", "3f2b8c1e-9d4a-4e7b-a1c2-5d6e7f8a9b0c"}
	anyKey := append([]string{"hunter2", "correct-horse"}, random...)
	for form, keys := range map[string][]string{
		"REDIS_CONNECTION=user:@ serve": anyKey, "AZURE_CONNECTION=@ serve": anyKey, "HF=@ serve": anyKey,
		"serve --key-name @": anyKey, "serve --auth-method bearer:@": anyKey, "serve --name @": anyKey,
		"serve --sk /Ab/@": random, "serve --dsn @.env": random, "serve --mode @": random, "serve -hf @": random,
		"serve --api-key-file @": random,
	} {
		for _, key := range keys {
			command := strings.Replace(form, "@", key, 1)
			got := newVetter(&Secrets{}).vetShell(command)
			got += Secrets{}.ForLogOf(command).HideInLog(" + " + command)
			if strings.Contains(got, key) {
				t.Errorf("%s: got %q, want no key", command, got)
			}
		}
	}
}

func TestModelsAndTheirVersionsAreShown(t *testing.T) {
	const commit = "0e9e39f249a16976918f6564b8830bc894c89659"
	checkHiding(t, withoutDigest, map[string]string{
		"vllm serve /hf/models--org--m/snapshots/" + commit + " --revision " + commit:         "",
		"serve -hf ggml-org/Qwen3-30B-A3B-GGUF:Q4_K_M --served-model-name Llama3Instruct":     "",
		"serve -m /root/.ollama/models/blobs/sha256-" + commit + " --kv-cache-dtype fp8_e4m3": "",
	})
}

func TestCommandsDifferByAllButTheirKeys(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		alike bool
	}{
		{"sh -c 'serve -np 8'", "sh -c 'serve -np 4'", false},
		{"serve --new fast", "serve --new slow", false},
		{"serve -m /tmp/a1b2c3d4e5f6/m", "serve -m /tmp/a1b2c3d4e5f7/m", false},
		{"serve --new fast --api-key one", "serve --new fast --api-key two", true},
	} {
		if a, b := (Secrets{}).HideCommand(c.a), (Secrets{}).HideCommand(c.b); (a == b) != c.alike {
			t.Errorf("got %q and %q, want alike: %t", a, b, c.alike)
		}
	}
}

func TestKeysOfACommandAreKnownInItsOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PLAIN", "sesame")
	if err := os.Mkdir("etc", 0o700); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{"etc/keys": "other\nsesame\n", "vars": "export HF_TOKEN=sesame\n"} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, command := range []string{
		"serve --api-key other sesame", "serve --api-key sesame,other", "serve --api-key $PLAIN",
		"K=sesame; serve --api-key \"$K\"", "serve --token ${UNSET:-sesame}", "env TOKEN=sesame serve",
		"cd etc && serve --api-key-file keys", "serve --api-key \"$(cat etc/keys)\"", ". ./vars; serve",
		"docker run --env-file vars a/b", "docker run -e HF_TOKEN=sesame a/b", `sh -c "sh -c 'serve --api-key sesame'"`,
		"curl -u me:sesame host", "curl -H 'Authorization: token sesame' host", "git clone https://sesame@host/r",
		"curl 'http://host/?a=1&token=sesame'", `curl -d '{"password":"sesame"}' host`, "x=$(login --token sesame)",
		"serve --api-key sesame 'unclosed",
	} {
		var s Secrets
		s.AddCommand(command)
		if got := s.HideInLog("serve sesame"); got != "serve [redacted]" {
			t.Errorf("%s: got %q, want the key alone hidden", command, got)
		}
	}
}

func FuzzHiding(f *testing.F) {
	f.Add("A=b serve --api-key 'k' $(x) <<E\ny\nE\n")
	f.Add(`{"a":[{"token":"http://a@b?c=d"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		s := secretsOf("hunter22", text)
		s.AddJSON(text)
		newVetter(&s).vetShell(text)
		if got := s.HideInLog(text + " hunter22"); strings.Contains(got, "hunter22") {
			t.Errorf("got %q, want no key", got)
		}
	})
}
