//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"screen/result"
)

// sglangServer has two of the model's layers, for speed, so it writes nonsense.
const sglangServer = `sglang-on-cpu --json-model-override-args '{"num_hidden_layers":2}' `

func (u *user) sglang(variables, flags string) string {
	u.Helper()
	port := u.freePort()
	return u.serve(fmt.Sprintf("%s %s --port %d %s", variables, sglangServer, port, flags), port, "/ready")
}

func TestSGLang(t *testing.T) {
	u := engineUser(t, "sglang-on-cpu", "sglang-router")
	const adminKey = "admin-3f9a1c77"
	flags := "--enable-metrics --admin-api-key " + adminKey
	python, rust := u.sglang("", flags+" --enable-priority-scheduling"), u.sglang("SGLANG_RUST_SERVER=1", flags)

	u.part("recipes", python, func(u *user) {
		u.set("SCREEN_ADMIN_KEY", adminKey)
		u.followRecipes(python, "--batch 16", "--batch 8 --output-tokens 8", "--profile-steps 20", "--profile-steps 2",
			"/tmp/profiles", u.dir+"/profiles",
			"--only cases", `--extra-body '{"logit_bias":{"260":100}}' --only cases`) // " the" fits the case
		u.sh("ls profiles/*").exits(0)
	})
	for frontend, url := range map[string]string{"": python, "rust": rust} {
		u.part("frontend "+frontend, url, func(u *user) {
			u.set("SCREEN_ADMIN_KEY", adminKey)
			u.recognises(result.Server{Kind: "sglang", Frontend: frontend, Context: 4096, Slots: 8, KVTokens: 8192})
			for _, api := range []string{"chat", "completions", "sglang"} {
				u.agreesWithMetrics(url, api)
			}
			u.within(u.round("-c 2 --input-tokens 512 --output-tokens 4 --cache-hit-rate 0.5 --flush-cache"),
				result.CacheHitRate, 0.45, 0.52)
			u.sh("screen check --only context,abort").exits(0).says("context pass", "abort pass")
			// Token 2 is the end token. Were it not streamed, the reply would be blank.
			ended := u.round(small + `--extra-body '{"logit_bias":{"2":100}}'`)
			equal(u, "chunks of replies that hold only end tokens", ended.Tally.Chunks, 4*8)
		})
	}
	u.part("simulator", python, func(u *user) { u.streamsLike(python, "sglang") })
	u.part("frontends compare", python, func(u *user) { u.comparesWith(rust) })
	u.part("own throughput", python, func(u *user) {
		_, known := u.round("--batch 2 --input-tokens 64 --output-tokens 16").Values[result.ServerLastGen]
		equal(u, "a short batch has the server's throughput", known, false)
		u.atLeast(u.round("--batch 2 --input-tokens 64 --output-tokens 90"), result.ServerLastGen, 1)
	})
	u.part("queue with priorities", python, func(u *user) {
		u.within(u.round(`-c 12 -n 12 --input-tokens 64 --output-tokens 60 --extra-body '{"priority":1}'`),
			result.ServerQueue, 4, 4)
	})
	u.part("router", u.route("sglang-router --api-key "+adminKey, python, rust), func(u *user) {
		u.set("SCREEN_API_KEY", adminKey)
		u.recognises(result.Server{Kind: "sglang", Frontend: "router", Workers: 2, Context: 4096})
		u.sh("screen --repeat 1 --batch 2 --input-tokens 64,8k --output-tokens 4 --flush-cache").
			exits(0).says("skipped: batch=2 in=8k")
		u.comparesWith(python)
	})
}

func TestSGLangWithKeysAndASmallCache(t *testing.T) {
	u := engineUser(t, "sglang-on-cpu")
	const key, adminKey = "user-81c2e4d0", "admin-3f9a1c77"
	u.sglang("", "--max-total-tokens 1024 --api-key "+key+" --admin-api-key "+adminKey)
	u.set("SCREEN_API_KEY", key)
	u.recognises(result.Server{Kind: "sglang", Context: 1024, Slots: 8, KVTokens: 1024})
	u.sh("screen --label depths -c 1 -n 1 --repeat 1 --input-tokens 1k,2k --output-tokens 32").
		exits(0).says("shortened", "skipped: c=1 in=2k")
	u.within(u.saved("depths").Rounds[0], result.OutputTokens, 32, 32)
	u.sh("screen --flush-cache" + small).exits(2).says("--admin-key")
	u.sh("screen --profile"+small).exits(2).says("--profile cannot work", "--admin-key")
	u.sh("screen --repeat 1 --cache-hit-rate 0.5 --flush-cache --admin-key " + adminKey + small).
		exits(0).says("--enable-cache-report")
	u.sh("grep -r -e " + key + " -e " + adminKey + " .screen").exits(1)
}

func TestSGLangIsMeasuredAfterItsOwnWarmUp(t *testing.T) {
	u := engineUser(t, "sglang-on-cpu")
	u.set("SCREEN_BASE_URL", "")
	u.write("serve", "#!/bin/sh\nexec "+sglangServer+` --port "$1"`)
	u.succeeded(u.round("--serve './serve {port}'"+small), 4)
	log := u.read(u.saved("one").Launches[0].Log)
	if warm := strings.Index(log, "POST /generate"); warm < 0 || warm > strings.Index(log, "GET /server_info") {
		t.Errorf("want the server's own first request to end before it is examined; its log:\n%s", log)
	}
}
