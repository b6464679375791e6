package sim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
)

const (
	sseType  = "text/event-stream"
	jsonType = "application/json"
	sseDone  = "data: [DONE]\n\n"
)

// A dialect renders the reply to one request. Its methods append to b.
type dialect interface {
	contentType() string
	// output renders the tokens of q from the given one on, without allocating.
	output(b []byte, q *sequence, from int) []byte
	// finish follows a sequence's last output, and end the last finish.
	finish(b []byte, q *sequence) []byte
	end(b []byte) []byte
	// failure ends a stream that has begun.
	failure(b []byte, e *apiError) []byte
	// whole is the reply to a request that is not streamed.
	whole(b []byte) []byte
}

func appendInt(b []byte, before string, n int) []byte {
	return strconv.AppendInt(append(b, before...), int64(n), 10)
}

// toJSON encodes the types that cannot fail to encode.
func toJSON[T string | []token](v T) []byte {
	encoded, _ := json.Marshal(v)
	return encoded
}

// appendEach appends a JSON array with an element per sequence.
func appendEach(b []byte, sequences []*sequence, element func([]byte, *sequence) []byte) []byte {
	b = append(b, '[')
	for i, q := range sequences {
		if i > 0 {
			b = append(b, ',')
		}
		b = element(b, q)
	}
	return append(b, ']')
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_, _ = w.Write(body) // A client that left needs no reply.
}

// serveJSON answers every request with the current value of body.
func serveJSON(body func() []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, body()) }
}

func serveFixed(body string) http.HandlerFunc {
	return serveJSON(func() []byte { return []byte(body) })
}

func serveText(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}
