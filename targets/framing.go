package targets

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/tidwall/gjson"

	"screen/internal/jsontext"
	"screen/setting"
)

// A framing is how the body of a response is cut into events.
type framing uint8

const (
	serverSentEvents framing = iota
	jsonLines
	// wholeBody is for a reply that is not streamed and generates no tokens. The body is its only event.
	wholeBody
)

// These limit the bytes that may come between two chunks, so that a faulty server cannot exhaust our memory.
const (
	// maxEvent is the limit for one stream. It is high because llama.cpp's last event repeats the whole prompt.
	maxEvent = 16 << 20
	// All streams together may hold maxOversize beyond usualEvent each.
	usualEvent, maxOversize = 64 << 10, 128 << 20
	// No prompt that many streams could share is longer than largeEvent, so events beyond it share maxEvent.
	largeEvent = 2 << 20
	// A buffer that has grown beyond smallBuffer is not kept for the next request.
	smallBuffer = 16 << 10
)

// oversize counts the bytes that all streams of the process hold beyond usualEvent each.
var oversize atomic.Int64

// A framer holds the state of cutting a stream into events.
type framer struct {
	partial    []byte // a line whose end is still to come
	pending    []byte // the data of an event that is not yet whole
	stray      []byte // the first lines that belong to no event
	afterCR    bool   // the last line ended in a CR, which an LF may follow
	errorEvent bool   // the pending event has the type "error"
	events     int
	sinceChunk int // the bytes that have come since the last chunk
}

func (f *framer) setSinceChunk(n int) {
	if change := max(n, usualEvent) - max(f.sinceChunk, usualEvent); change != 0 {
		oversize.Add(int64(change))
	}
	f.sinceChunk = n
}

func (f *framer) checkSize() error {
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

// release gives up the memory that a large event took.
func (f *framer) release() {
	f.setSinceChunk(0)
	f.partial, f.pending = emptied(f.partial, smallBuffer), emptied(f.pending, smallBuffer)
}

// emptied returns a buffer for another use, or nil if it has grown beyond limit.
func emptied(buffer []byte, limit int) []byte {
	if cap(buffer) > limit {
		return nil
	}
	return buffer[:0]
}

// extend is an append that doubles. The smaller steps of append would leave five times a large event as garbage.
func extend(buffer, data []byte) []byte {
	if size := len(buffer) + len(data); size > cap(buffer) {
		buffer = append(make([]byte, 0, 1<<bits.Len(uint(size-1))), buffer...)
	}
	return append(buffer, data...)
}

// Events counts the events so far, without pings. Each piece of a reply that is not streamed counts as one, so the
// count last rises when any reply has arrived whole.
func (r *Reply) Events() int { return r.events }

// Feed decodes the next bytes of the response body, however they are cut.
func (r *Reply) Feed(data []byte) {
	r.setSinceChunk(r.sinceChunk + len(data))
	if err := r.checkSize(); err != nil {
		r.Fail(err)
	}
	for len(data) > 0 && !r.Over() {
		if r.framing == wholeBody {
			r.pending = extend(r.pending, data)
			r.events++
			return
		}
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
			r.partial = emptied(line, largeEvent)
		}
		r.afterCR, data = data[end] == '\r', data[end+1:]
		r.readLine(line)
	}
}

// lineEnd returns the index of the first CR or LF, or -1. Two searches for one byte are quicker than IndexAny.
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

// endBody takes the clean end of the body as the end of its last event.
func (r *Reply) endBody() {
	if r.framing == wholeBody {
		r.pending = bytes.TrimSpace(r.pending)
		r.done = len(r.pending) > 0
		r.endEvent()
		return
	}
	r.readLine(r.partial)
	if r.errorEvent || gjson.ValidBytes(r.pending) {
		r.endEvent()
	}
}

func (r *Reply) readLine(line []byte) {
	if r.events == 0 {
		line = bytes.TrimPrefix(line, []byte("\ufeff"))
	}
	if len(line) == 0 {
		r.endEvent()
		return
	}
	if r.framing == jsonLines && line[0] == '{' {
		r.readData(line)
		r.endEvent()
		return
	}
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimSpace(value)
	switch {
	case string(name) == "data" && len(value) > 0:
		r.readData(value)
	case string(name) == "event":
		r.errorEvent = string(value) == "error"
	case string(name) == "error":
		r.failWithText(view(value))
	case len(name) > 0 && string(name) != "data" && len(r.stray) < maxErrorText:
		r.stray = append(r.stray, line[:min(len(line), maxErrorText)]...)
	}
}

// readData decodes a line at once if it is a whole event, as it nearly always is, so that a late blank line cannot
// delay a chunk.
func (r *Reply) readData(data []byte) {
	startsEvent := len(r.pending) == 0 && !r.errorEvent
	text := r.template.textOf(view(data))
	switch {
	case startsEvent && text != "":
		r.events++
		r.addOutput(text)
		r.endChunk(&r.Sequences[r.template.sequence])
	case startsEvent && string(data) == "[DONE]":
		r.events++
		r.done = true
	case startsEvent && gjson.ValidBytes(data):
		r.decodeEvent(view(data))
	default:
		r.pending = extend(extend(r.pending, data), []byte("\n"))
	}
}

func (r *Reply) endEvent() {
	if r.errorEvent {
		r.Fail(reportedError(view(r.pending)))
	} else if len(r.pending) > 0 {
		r.decodePending()
	}
	r.pending = emptied(r.pending, largeEvent)
}

func (r *Reply) decodePending() {
	if !gjson.ValidBytes(r.pending) {
		jsontext.NonFiniteToNumbers(r.pending) // Python writes a bare NaN or Infinity among logprobs
	}
	if !gjson.ValidBytes(r.pending) {
		r.Fail(errors.New("an event is not JSON: " + errorText(view(r.pending))))
		return
	}
	r.decodeEvent(view(r.pending))
}

func (r *Reply) decodeEvent(event string) {
	r.events++
	r.template.frame, r.event = r.template.frame[:0], eventNotes{}
	r.dialect.decode(r, jsonValue(event))
	// A template adds one piece of output. It neither counts token ids nor keeps the answer.
	if e := &r.event; r.repetitive && e.pieces == 1 && !e.hasIDs && !r.keep {
		r.template.learn(event, e.lastPiece, e.sequence)
	}
}

// An eventTemplate is the last event with its text left out. Most events of a stream differ from the one before in
// nothing else, and comparing bytes is several times quicker than decoding them again to the same effect.
type eventTemplate struct {
	// frame is empty, or holds the event up to the opening quote of its text and then from the closing one.
	frame    []byte
	textAt   int
	sequence int
}

// learn takes an event and its one piece of text, which must be a substring in the same memory.
func (t *eventTemplate) learn(event, text string, sequence int) {
	const longest = 1 << 10
	address := func(s string) uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(s))) }
	start := int(address(text) - address(event))
	if end := start + len(text); len(event) < longest && start > 0 && end < len(event) && event[start-1] == '"' {
		t.frame = append(append(t.frame, event[:start]...), event[end:]...)
		t.textAt, t.sequence = start, sequence
	}
}

// textOf returns the escaped text of an event that fits the template, and otherwise "".
func (t *eventTemplate) textOf(event string) string {
	start, end := t.textAt, t.textAt+len(event)-len(t.frame)
	fits := len(t.frame) > 0 && start < end &&
		event[:start] == string(t.frame[:start]) && event[end:] == string(t.frame[start:])
	if !fits || !gjson.Valid(event[start-1:end+1]) {
		return ""
	}
	return event[start:end]
}

// A notAStreamError is a 200 without any event, which is how some gateways answer an unknown route.
type notAStreamError struct{ error }

func (e notAStreamError) Unwrap() error { return e.error }

// explainNoEvents says what a body that held no event is instead.
func explainNoEvents(body string) error {
	switch {
	case body == "":
		return errors.New("stream truncated: the reply is empty")
	case gjson.Get(body, "error").Exists(), gjson.Get(body, "object").Str == "error":
		return reportedError(body)
	case body[0] == '{' || body[0] == '[':
		return errors.New("the server answered in one piece, not as a stream; turn streaming on, in any proxy too")
	}
	return fmt.Errorf("the reply is not an event stream but %s; check %s and %s",
		errorText(body), setting.BaseURL, setting.API)
}
