//go:build unix

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"screen/internal/sim"
)

const key = "s3cr3t/Key+42"

// leaksNothing looks at a job's output, and at every file in the user's folder.
func (j *job) leaksNothing(secrets ...string) {
	j.Helper()
	j.omits(secrets...)
	j.sh("find . -type f -exec cat {} +").exits(0).omits(secrets...)
}

func TestKeysReachTheServerAndNothingElse(t *testing.T) {
	eachDialect(t, func(u *user, d dialect) {
		server := u.mock(d, func(x *exchange) {
			_, password, _ := x.request.BasicAuth()
			header := x.request.Header
			echo := header.Get("Authorization") + header.Get("X-Key") + " " + password + " " + x.request.URL.RawQuery
			http.Error(x, `{"error":"bad key `+echo+`"}`, http.StatusUnauthorized)
		})
		host := strings.TrimPrefix(server.URL, "http://")
		for _, line := range []string{
			"screen --api-key '" + key + "'", "screen --api-key='" + key + "'", "SCREEN_API_KEY='" + key + "' screen",
			"screen -H 'X-Key: " + key + "'", "screen --header 'Authorization: Bearer " + key + "'",
			"screen --base-url 'http://me:s3cr3t%2FKey+42@" + host + "'",
			"screen --base-url 'http://" + host + "/v1?key=s3cr3t%2FKey%2B42'",
		} {
			u.sh(line+" --repeat 1 --out x.json"+d.load(1, 1)).
				exits(2).says("HTTP 401", "[redacted]", "--api-key").leaksNothing("s3cr3t", "bWU6")
		}
	})
}

func TestSecretsOfTheServerAreNotKept(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"sglang", "vllm", "ollama"} {
		t.Run(kind, func(t *testing.T) {
			u := parallelUser(t)
			serve := `export HF_TOKEN=hunter44; echo $HF_TOKEN
				echo "{\"api_key\":\"hunter$((50+5))\",\"mean\":NaN}" | tee $TMPDIR/stats.json
				screen sim --as ` + kind + ` --api-key hunter22 --port {port}`
			u.sh(`screen --repeat 1 --api-key hunter22 --extra-body '{"hf_token":"hunter33"}' `+
				`--attach stats=$TMPDIR/stats.json --serve '`+serve+`'`+small).
				exits(0).leaksNothing("hunter22", "hunter33", "hunter44", "hunter55", "sim-planted-secret")
		})
	}
}

func TestKeyDoesNotFollowARedirect(t *testing.T) {
	u := parallelUser(t)
	elsewhere := u.mock(chat, (*exchange).answer)
	u.mock(chat, func(x *exchange) {
		http.Redirect(x, x.request, elsewhere.URL+x.request.URL.Path, http.StatusTemporaryRedirect)
	})
	u.sh("screen --api-key hunter22"+small).refuses("redirect", elsewhere.URL)
	u.received(elsewhere, 0)
}

func TestOpenAIVariablesAreNotRead(t *testing.T) {
	u := parallelUser(t)
	u.simulate(func(c *sim.Config) { c.APIKey = key })
	u.set("OPENAI_API_KEY", key)
	u.sh("screen"+small).refuses("401", "--api-key")
}

func TestKeyInGeneratedTextIsNotShown(t *testing.T) {
	u := parallelUser(t)
	u.mock(chat, func(x *exchange) {
		for _, piece := range []string{"use hun", "ter", "22 to hunt"} {
			x.chunk(piece)
		}
		x.end(3)
	})
	u.sh("screen --api-key hunter22 --show-output --repeat 1" + chat.load(1, 1)).
		exits(0).says("use [redacted] to hunt").leaksNothing("hunter22")
}

func TestKeyInARowIsHiddenWhereTheServerEchoesIt(t *testing.T) {
	u := parallelUser(t)
	u.mock(chat, func(x *exchange) {
		if key := x.body.Get("api_key").Str; key != "" {
			http.Error(x, "refused "+key, http.StatusBadRequest)
			return
		}
		x.answer()
	})
	u.write("rows", `{"prompt":"hi","extra_body":{"api_key":"hunter22"}}`)
	j := u.sh(`mv rows $TMPDIR; screen --dataset $TMPDIR/rows -c 1 -n 2 --repeat 1`)
	j.says("refused [redacted]").leaksNothing("hunter")
}
