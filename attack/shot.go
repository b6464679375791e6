package attack

import (
	"io"
	"time"

	"screen/targets"
)

// A Shot is one request, ready to be written.
type Shot struct {
	// Index is the request's place in its round, and Turn in its conversation.
	Index, Turn int
	// Next, if set, gives the conversation's next request from this one's answer.
	Next func(answer string) (*Shot, error)
	// Show receives the output as it comes.
	Show io.Writer
	// HangUpAfter, if above 0, abandons the stream after that many chunks.
	HangUpAfter int

	request targets.Request
	encoded []byte
}

// Load prepares a request for this client, so that nothing is left to do on the timed path.
func (c *Client) Load(request *targets.Request) *Shot {
	shot := &Shot{request: *request, encoded: c.endpoint.Encode(request.Path, request.Body)}
	shot.request.Body = nil
	return shot
}

// Timeouts limit one request.
type Timeouts struct {
	Total time.Duration
	// Idle limits the wait for the next chunk, once there has been one.
	Idle time.Duration
}
