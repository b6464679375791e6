package targets

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"sync/atomic"

	"github.com/buger/jsonparser"
	"github.com/tidwall/gjson"
)

const (
	// maxEvent limits one event, and all that may come between two chunks.
	// llama.cpp's last event repeats the whole prompt.
	maxEvent = 16 << 20
	// All streams together may hold maxOversize beyond usualEvent each.
	usualEvent, maxOversize = 64 << 10, 128 << 20
	// No prompt that many streams could share is longer than largeEvent, so events beyond it share maxEvent.
	largeEvent = 2 << 20
)

var oversize atomic.Int64

// A framer holds the state of cutting a stream into events.
type framer struct {
	partial    []byte // a line whose end is still to come
	pending    []byte // the data lines of an event that is not yet whole
	stray      []byte // the first lines that belong to no event
	pattern    pattern
	afterCR    bool
	errorEvent bool
	events     int
	sinceChunk int
}

func (f *framer) emptied() framer {
	f.release()
	return framer{partial: f.partial[:0], pending: f.pending[:0], pattern: pattern{around: reuse(f.pattern.around)}}
}

func (f *framer) setSinceChunk(n int) {
	if change := max(n, usualEvent) - max(f.sinceChunk, usualEvent); change != 0 {
		oversize.Add(int64(change))
	}
	f.sinceChunk = n
}

func (f *framer) tooLarge() error {
	const message = "over %d MiB came with no output in it; that is the limit for %s"
	switch {
	case f.sinceChunk > maxEvent:
		return fmt.Errorf(message, maxEvent>>20, "one event")
	case f.sinceChunk > largeEvent && oversize.Load() > maxEvent:
		return fmt.Errorf(message, maxEvent>>20, "all streams' large events together")
	case f.sinceChunk > usualEvent && oversize.Load() > maxOversize:
		return fmt.Errorf(message, maxOversize>>20, "all streams' events together")
	}
	return nil
}

// extend is append that doubles a buffer. The smaller steps of append would
// leave five times a large event's size as garbage.
func extend(buffer, data []byte) []byte {
	if size := len(buffer) + len(data); size > cap(buffer) {
		buffer = append(make([]byte, 0, 1<<bits.Len(uint(size-1))), buffer...)
	}
	return append(buffer, data...)
}

// release gives up what a large event took.
func (f *framer) release() {
	f.setSinceChunk(0)
	f.partial, f.pending = reuse(f.partial), reuse(f.pending)
}

// Events counts the events decoded so far. Pings are not events.
func (r *Reply) Events() int { return r.events }

// Feed decodes the next bytes of the response body, however they are cut.
func (r *Reply) Feed(data []byte) {
	r.setSinceChunk(r.sinceChunk + len(data))
	if err := r.tooLarge(); err != nil {
		r.Fail(err)
	}
	for len(data) > 0 && !r.Over() {
		if r.afterCR && data[0] == '\n' {
			data, r.afterCR = data[1:], false
			continue
		}
		end := lineEnd(data)
		if end < 0 {
			r.partial, r.afterCR = extend(r.partial, data), false
			return
		}
		line := data[:end]
		if len(r.partial) > 0 {
			line = extend(r.partial, line)
			r.partial = emptiedUnlessLarge(line)
		}
		r.afterCR, data = data[end] == '\r', data[end+1:]
		r.line(line)
	}
}

func emptiedUnlessLarge(buffer []byte) []byte {
	if cap(buffer) > largeEvent {
		return nil
	}
	return buffer[:0]
}

func lineEnd(data []byte) int {
	end := bytes.IndexByte(data, '\n')
	if end >= 0 {
		data = data[:end]
	}
	if cr := bytes.IndexByte(data, '\r'); cr >= 0 {
		return cr
	}
	return end
}

// flush takes the end of the stream as the end of its last event.
func (r *Reply) flush() {
	r.line(r.partial)
	if r.errorEvent || gjson.ValidBytes(r.pending) {
		r.line(nil)
	}
}

func (r *Reply) line(line []byte) {
	if r.events == 0 {
		line = bytes.TrimPrefix(line, []byte("\ufeff"))
	}
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimSpace(value)
	switch {
	case len(line) == 0:
		r.endEvent()
	case r.dialect.ndjson && line[0] == '{':
		r.data(line)
		r.endEvent()
	case string(name) == "data":
		r.data(value)
	case string(name) == "event":
		r.errorEvent = string(value) == "error"
	case string(name) == "error":
		r.failWith(value, jsonparser.Object)
	case len(name) > 0 && len(r.stray) < maxErrorText:
		r.stray = append(r.stray, line[:min(len(line), maxErrorText)]...)
	}
}

// data decodes a line at once if it is a whole event, as it nearly always is,
// so that a late blank line cannot delay a chunk.
func (r *Reply) data(value []byte) {
	switch first := len(r.pending) == 0 && !r.errorEvent; {
	case len(value) == 0:
	case first && r.repeatsPattern(value):
	case first && string(value) == "[DONE]":
		r.done = true
		r.events++
	case first && gjson.ValidBytes(value):
		r.event(value)
	default:
		r.pending = extend(extend(r.pending, value), []byte("\n"))
	}
}

func (r *Reply) repeatsPattern(event []byte) bool {
	text, ok := r.pattern.match(event)
	if ok {
		r.events++
		r.addAside(text)
		r.endChunk(&r.Sequences[r.pattern.sequence])
	}
	return ok
}

func (r *Reply) endEvent() {
	switch {
	case r.errorEvent:
		r.Fail(reported(r.pending))
	case len(r.pending) == 0:
	case gjson.ValidBytes(r.pending), pythonJSON(r.pending):
		r.event(r.pending)
	default:
		r.Fail(errors.New("an event is not JSON: " + errorText(r.pending)))
	}
	r.pending = emptiedUnlessLarge(r.pending)
}

// pythonJSON mends in place the bare NaN and Infinity that Python writes for
// logprobs, and reports whether that made the event valid.
func pythonJSON(event []byte) bool {
	inString := false
	for i := 0; i < len(event); i++ {
		switch rest := event[i:]; {
		case rest[0] == '\\':
			i++
		case rest[0] == '"':
			inString = !inString
		case inString:
		case bytes.HasPrefix(rest, []byte("Infinity")):
			copy(rest, "1e999999")
		case bytes.HasPrefix(rest, []byte("NaN")):
			copy(rest, "0.0")
		}
	}
	return gjson.ValidBytes(event)
}

func (r *Reply) event(event []byte) {
	r.events++
	r.pattern.forget()
	r.pieces, r.piece, r.chunkOf = 0, nil, -1
	r.hasRole, r.hasReasoning, r.hasIDs = false, false, false
	r.dialect.decode(r, event)
	if r.dialect.repetitive && r.pieces == 1 && r.chunkOf >= 0 && !r.keep && !r.hasIDs {
		r.pattern.learn(event, r.piece, r.chunkOf)
	}
}

// A notAStreamError is a 200 without any event, which is how some gateways answer an unknown route.
type notAStreamError struct{ error }

func (e notAStreamError) Unwrap() error { return e.error }

func (r *Reply) notAStream() error {
	body := bytes.TrimSpace(r.stray)
	switch {
	case len(body) == 0:
		return errors.New("stream truncated: the reply is empty")
	case gjson.GetBytes(body, "error").Exists(), gjson.GetBytes(body, "object").Str == "error":
		return reported(body)
	case body[0] == '{' || body[0] == '[':
		return errors.New("the server answered in one piece, not as a stream; turn streaming on, in any proxy too")
	}
	return fmt.Errorf("the reply is not an event stream but %s; check --base-url and --api", errorText(body))
}
