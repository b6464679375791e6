package sim

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"
)

// defaultOutputTokens is the length of a reply when the request sets no limit.
const defaultOutputTokens = 64

// A job is one request for tokens.
type job struct {
	*body
	server *Server
	path   string
	number uint64
	// admitted is the arrival, or when the job last left the queue.
	arrival, admitted time.Time

	streamed bool
	// refusesInStream makes a refusal an event of a stream with status 200.
	refusesInStream bool
	sequences       []*sequence
	fault           fault
}

// A fault is a way in which a request fails on purpose.
type fault int

const (
	noFault fault = iota
	faultStatus
	faultErrorEvent
	faultCutStream
	faultDroppedConnection
	faultKinds = iota - 1
)

// prepare makes the job's sequences, or says why the server refuses it.
func (j *job) prepare(prompts [][]token, limit *int) *apiError {
	c := &j.server.config
	if refusal := j.server.imitation.unknownModel; refusal != "" && j.Model != "" && j.Model != c.Model {
		return &apiError{status: http.StatusNotFound, message: fmt.Sprintf(refusal, j.Model)}
	}
	if len(prompts) == 0 {
		return badRequest("the request has no prompt or messages that this endpoint takes")
	}
	random := rand.New(rand.NewPCG(c.Seed, j.number))
	if random.Float64() < c.FaultRate {
		j.fault = faultStatus
		if j.streamed {
			j.fault += fault(random.IntN(faultKinds))
		}
	}
	for i, prompt := range prompts {
		q := &sequence{index: i, prompt: prompt, random: rand.New(rand.NewPCG(random.Uint64(), random.Uint64()))}
		if e := j.fit(q, limit); e != nil {
			return e
		}
		q.promptTokens = len(q.prompt)
		j.sequences = append(j.sequences, q)
	}
	// A long stream must not hold on to its prompt.
	j.Messages, j.Prompt.tokens, j.Text.tokens, j.InputIDs.tokens = nil, nil, nil, nil
	return nil
}

// fit sets q's output length, and treats an overflow of the context as the imitated server does.
func (j *job) fit(q *sequence, limit *int) *apiError {
	as, context, length := j.server.config.As, j.server.config.Context, len(q.prompt)
	if as == asOllama && j.Options.NumCtx > 1 {
		context = j.Options.NumCtx
	}
	switch {
	case length == 0:
		return badRequest("the prompt is empty")
	case limit == nil, *limit < 0 && (as == asLlama || as == asOllama):
		q.limit = max(1, min(defaultOutputTokens, context-length))
	case *limit == 0 && as == asLlama:
		q.limit = 1
	case *limit < 1:
		return badRequest("the output limit must be at least 1")
	default:
		q.limit = *limit
	}
	shifts := as == asOllama && length < context // It drops old tokens to make room for new ones.
	if q.limit <= context-length || shifts {
		return nil
	}
	switch {
	case as == asOllama && !isFalse(j.Truncate):
		q.prompt = q.prompt[length-context/2:]
	case as == asLlama && length < context:
		q.limit, q.truncated = context-length, true
	default:
		message := fmt.Sprintf(j.server.imitation.tooLong, context, length, q.limit)
		return &apiError{status: http.StatusBadRequest, message: message, promptTokens: length}
	}
	return nil
}
