package sim

import (
	"encoding/json"
	"fmt"
	"strconv"
)

const (
	jsonType = "application/json"
	sseDone  = "data: [DONE]\n\n"
)

// A dialect renders the reply to one request, by appending to b. It embeds the job, which has the usual contentType,
// finish, end and failure.
type dialect interface {
	contentType() string
	// output renders the tokens of q from the given one on, without allocating.
	output(b []byte, q *sequence, from int) []byte
	// finish follows a sequence's last output, and end follows the last finish.
	finish(b []byte, q *sequence) []byte
	end(b []byte) []byte
	// failure ends a stream that has begun.
	failure(b []byte, e *apiError) []byte
	// whole is the reply to a request that is not streamed.
	whole(b []byte) []byte
}

func (*job) contentType() string                 { return "text/event-stream" }
func (*job) finish(b []byte, _ *sequence) []byte { return b }
func (*job) end(b []byte) []byte                 { return b }

func (j *job) failure(b []byte, e *apiError) []byte {
	if j.server.config.As == asLlama || j.path == "/completion" { // llama.cpp sends no [DONE] after an error.
		return fmt.Appendf(b, "data: %s\n\n", j.server.errorBody(j.path, e))
	}
	return fmt.Appendf(b, `data: {"error":{%s}}`+"\n\n"+sseDone, e.openAIFields())
}

func appendInt(b []byte, before string, n int) []byte {
	return strconv.AppendInt(append(b, before...), int64(n), 10)
}

// toJSON encodes the types that cannot fail to encode.
func toJSON[T string | []token](v T) []byte {
	encoded, _ := json.Marshal(v)
	return encoded
}

// appendEach appends a JSON array with an element for each sequence, or else just the element of the first.
func (j *job) appendEach(b []byte, asArray bool, element func([]byte, *sequence) []byte) []byte {
	if !asArray {
		return element(b, j.sequences[0])
	}
	b = append(b, '[')
	for i, q := range j.sequences {
		if i > 0 {
			b = append(b, ',')
		}
		b = element(b, q)
	}
	return append(b, ']')
}
