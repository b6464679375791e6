package result

import (
	"errors"
	"strings"
	"testing"
)

func TestSecretsInCommandsAndLogs(t *testing.T) {
	for text, want := range map[string]string{
		"serve --api-key hunter22 --port 1":                 "serve --api-key [redacted] --port 1",
		"serve --admin-api-key='hunter 22'":                 "serve --admin-api-key='[redacted]'",
		"HF_TOKEN=hunter22 serve -hft hunter33":             "HF_TOKEN=[redacted] serve -hft [redacted]",
		"Args(api_key='hunter22', ssl_password=None)":       "Args(api_key='[redacted]', ssl_password=None)",
		"args: {'api_key': ['hunter22']}":                   "args: {'api_key': ['[redacted]']}",
		"curl -H 'Authorization: Bearer hunter22' a":        "curl -H 'Authorization: Bearer [redacted]' a",
		"serve --api-key hunter22,hunter33":                 "serve --api-key [redacted]",
		"HUGGINGFACE_TOKEN=hunter22 HF_AUTH=hunter33 serve": "HUGGINGFACE_TOKEN=[redacted] HF_AUTH=[redacted] serve",
		`curl -H "X-API-Key: hunter22" -u me:hunter33`:      `curl -H "X-API-Key: [redacted]" -u me:[redacted]`,
		"curl http://me:hunter22@host":                      "curl http://me:[redacted]@host",
		"serve --max-tokens 5 --api-key $KEY eos_token=2":   "serve --max-tokens 5 --api-key $KEY eos_token=2",
	} {
		if got := (Secrets{}).HideFound(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestShortSecretIsHiddenOnlyAsAWord(t *testing.T) {
	var s Secrets
	s.Add("1")
	if got := s.Hide("HTTP 401 from 127.0.0.1: bad key 1."); got != "HTTP 401 from 127.0.0.1: bad key [redacted]." {
		t.Error(got)
	}
}

func TestLongMessageKeepsItsRemedyAndNoPartOfASecret(t *testing.T) {
	var s Secrets
	s.Add("hunter22")
	got := s.Message(errors.New(strings.Repeat("hunter22\n", 500) + "do this"))
	if strings.ContainsAny(got, "\n2") || !strings.HasSuffix(got, "do this") || len(got) > 600 {
		t.Error(got)
	}
}

func TestJSONKeepsItsKeysAndInnocentValues(t *testing.T) {
	got := Secrets{}.HideJSON([]byte(`{"sort_key":"latency","password":"admin","admin": {"note":"use admin"},"latency":5}`))
	if want := `{"sort_key":"latency","password":"[redacted]","admin": {"note":"use [redacted]"},"latency":5}`; string(got) != want {
		t.Errorf("%s", got)
	}
}
