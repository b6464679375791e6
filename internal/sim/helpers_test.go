package sim

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// start runs a server that has no delays until change gives it some.
func start(t *testing.T, as string, change func(*Config)) *Server {
	t.Helper()
	c := Defaults()
	c.As, c.Step, c.Prefill, c.FirstToken = as, 0, 0, 0
	if change != nil {
		change(&c)
	}
	s, err := Start("127.0.0.1:0", c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// open sends a GET, or a POST if there is a body.
func open(t *testing.T, s *Server, path, body string) *http.Response {
	t.Helper()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL()+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", jsonType)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	return response
}

type answer struct {
	status int
	text   string
	err    error
}

func read(response *http.Response) answer {
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, string(text), err}
}

func call(t *testing.T, s *Server, path, body string) answer {
	t.Helper()
	return read(open(t, s, path, body))
}

// values returns what each event, or the whole reply, has at a gjson path.
func (a answer) values(t *testing.T, path string) (found []string) {
	t.Helper()
	for line := range strings.Lines(a.text) {
		line = strings.TrimSpace(strings.TrimPrefix(line, "data: "))
		if line == "" || line == "[DONE]" {
			continue
		}
		if !gjson.Valid(line) {
			t.Fatalf("got %s, want JSON", line)
		}
		if value := gjson.Get(line, path).String(); value != "" {
			found = append(found, value)
		}
	}
	return found
}

// expect compares those values, joined by "|".
func (a answer) expect(t *testing.T, path, want string) {
	t.Helper()
	if got := strings.Join(a.values(t, path), "|"); got != want {
		t.Errorf("%s is %q, want %q, in:\n%s", path, got, want, a.text)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}
