package attack

import (
	"io"
	"time"

	"screen/targets"
)

// A Request is one request, ready to be written.
type Request struct {
	// Index is the request's place in its round, and Turn in its conversation.
	Index, Turn int
	// Next, if set, gives the conversation's next request from this one's answer.
	Next func(answer string) (*Request, error)
	// Show receives the output as it comes.
	Show io.Writer
	// HangUpAfter, if above 0, abandons the stream after that many chunks.
	HangUpAfter int

	request targets.Request
	encoded []byte
}

// Prepare readies a request for this client, so that nothing is left to do on the timed path.
func (c *Client) Prepare(request *targets.Request) *Request {
	shot := &Request{request: *request, encoded: c.endpoint.Encode(request.Path, request.Body)}
	shot.request.Body = nil
	return shot
}

// Timeouts limit one request.
type Timeouts struct {
	Total time.Duration
	// Idle limits the wait for the next chunk, once there has been one.
	Idle time.Duration
}
