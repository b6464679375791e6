package attack

import (
	"context"
	"io"
	"time"

	"screen/targets"
)

// A Request is ready to be written. It can be sent once.
type Request struct {
	// Index is the request's place in its round, and Turn in its conversation.
	Index, Turn int
	// Next, if set, gives the conversation's next request from this one's answer.
	Next func(answer string) (*Request, error)
	// Show, if set, receives the output as it comes.
	Show io.Writer
	// HangUpAfter, if above 0, abandons the stream after that many chunks, with ErrHungUp.
	HangUpAfter int

	asked   targets.Request // without its body
	encoded []byte
}

// Prepare encodes a request for this client, so that nothing is left to do on the timed path.
func (c *Client) Prepare(request *targets.Request) *Request {
	prepared := &Request{asked: *request, encoded: c.endpoint.Encode(request.Path, request.Body)}
	prepared.asked.Body = nil
	return prepared
}

// An Answer is the reply to a request that is not measured.
type Answer struct {
	Text, Finish string
	Usage        targets.Usage
	// Model is the name that the server gave, if the request asked to keep the answer.
	Model string
	// Begun says that the server sent a response's head, if only to refuse.
	Begun bool
	// TTFT and ITL are 0 where the reply has none.
	TTFT, ITL time.Duration
}

// Ask sends one unmeasured request.
func (c *Client) Ask(ctx context.Context, request *Request, timeouts Timeouts) (Answer, error) {
	s := c.newSlot(ctx, &Plan{Timeouts: timeouts, Meter: &Meter{}}, func(time.Duration) {})
	defer s.close()
	o := s.send(ctx, request, 0)
	if ctx.Err() != nil {
		return Answer{}, context.Cause(ctx)
	}
	seq := &o.reply.Sequences[0]
	answer := Answer{
		Text: string(seq.Text), Finish: seq.Finish, Usage: seq.Usage, Model: o.reply.Model, Begun: o.status != 0,
	}
	if seq.Chunks > 0 {
		answer.TTFT = o.timing.sequence(0).first - o.origin
		answer.ITL, _ = o.itl(seq)
	}
	return answer, o.err
}
