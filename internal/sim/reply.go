package sim

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

var errFault = errors.New("injected fault")

// An endpoint reads a job in its API's terms, and prepares or refuses it.
type endpoint func(*job) (dialect, *apiError)

// generate serves an endpoint that makes tokens.
func (s *Server) generate(read endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		b, e := readBody(w, r)
		if e != nil {
			s.refuse(w, r, e)
			return
		}
		conn := r.Context().Value(connKey{}).(net.Conn)
		now := arrival(conn)
		j := &job{
			body: b, server: s, path: r.URL.Path, number: s.requests.Add(1),
			arrival: now, admitted: now, streamed: isTrue(b.Stream),
		}
		d, e := read(j)
		rep := &reply{job: j, dialect: d, w: w, conn: conn, chunked: r.ProtoAtLeast(1, 1)}
		switch {
		case e != nil && j.refusesInStream:
			_ = rep.send(func(b []byte) []byte { return d.failure(b, e) })
		case e != nil:
			s.refuse(w, r, e)
		case j.fault == faultStatus:
			for _, q := range j.sequences {
				s.truth.ended(j, q, false)
			}
			s.refuse(w, r, errInjected)
		default:
			rep.conclude(rep.run(r.Context()))
		}
	}
}

// A reply runs a job and writes its output.
type reply struct {
	*job
	dialect dialect
	w       http.ResponseWriter
	conn    net.Conn
	chunked bool

	mu     sync.Mutex // lets one sequence of a batch write at a time
	opened bool
	buffer []byte
}

// run returns when all sequences have ended, with the reason if one failed.
func (r *reply) run(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	engine, truth := r.server.engine, r.server.truth
	r.openAt(onArrival)
	engine.queued.Add(int64(len(r.sequences)))
	var running sync.WaitGroup
	for _, q := range r.sequences {
		if err := engine.admit(ctx, r.job, q); err != nil {
			truth.ended(r.job, q, false)
			continue
		}
		truth.started(r.arrival, int(engine.running.Load()))
		r.openAt(onAdmission)
		decode := func() {
			if err := r.decode(ctx, q); err != nil {
				cancel(err)
			}
		}
		if len(r.sequences) == 1 {
			decode()
		} else {
			running.Go(decode)
		}
	}
	running.Wait()
	return context.Cause(ctx)
}

func (r *reply) decode(ctx context.Context, q *sequence) error {
	err := r.server.engine.decode(ctx, q, func(from int) error { return r.emit(q, from) })
	// The counts come first, so that a client that saw the finish finds them up to date.
	r.server.engine.release(q)
	r.server.truth.ended(r.job, q, err == nil)
	if err != nil || !r.streamed {
		return err
	}
	return r.send(func(b []byte) []byte { return r.dialect.finish(b, q) })
}

// emit writes the tokens of a step as one chunk, or, as llama.cpp does, a chunk for each.
func (r *reply) emit(q *sequence, from int) error {
	if !r.streamed {
		return nil
	}
	if r.fault != noFault && q.outputTokens > q.limit/2 {
		return errFault
	}
	if c := &r.server.config; c.As != asLlama && !c.Split {
		return r.writeChunk(q, from)
	}
	for made := q.outputTokens; from < made; from++ {
		q.outputTokens = from + 1
		if err := r.writeChunk(q, from); err != nil {
			return err
		}
	}
	return nil
}

func (r *reply) writeChunk(q *sequence, from int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	frame := r.frame(func(b []byte) []byte { return r.dialect.output(b, q, from) })
	// The time is read first, because the write wakes the client, which may take this thread's core for a while.
	at := time.Since(r.arrival)
	_, err := r.conn.Write(frame)
	if err == nil {
		r.server.truth.wrote(&q.writes, at)
	}
	return err
}

// conclude ends the response. Write errors do not matter now.
func (r *reply) conclude(err error) {
	switch {
	case err == nil && r.streamed:
		_ = r.send(r.dialect.end)
	case err == nil:
		writeJSON(r.w, http.StatusOK, r.dialect.whole(nil))
	case !errors.Is(err, errFault), r.fault == faultDroppedConnection:
		panic(http.ErrAbortHandler)
	case r.fault == faultErrorEvent:
		_ = r.send(func(b []byte) []byte { return r.dialect.failure(b, errInjected) })
	default: // faultCutStream
		r.open()
	}
}

func (r *reply) send(render func([]byte) []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	frame := r.frame(render)
	if len(frame) == 0 {
		return nil
	}
	_, err := r.conn.Write(frame)
	return err
}

// frame wraps what render appends as an HTTP chunk. net/http sends the headers
// and the closing chunk, but its writer would allocate, and split long events.
func (r *reply) frame(render func([]byte) []byte) []byte {
	r.open()
	const room = "0000000000000000\r\n"
	r.buffer = render(append(r.buffer[:0], room...))
	size := len(r.buffer) - len(room)
	if size == 0 || !r.chunked {
		return r.buffer[len(room):]
	}
	var scratch [len(room)]byte
	head := append(strconv.AppendInt(scratch[:0], int64(size), 16), "\r\n"...)
	r.buffer = append(r.buffer, "\r\n"...)
	frame := r.buffer[len(room)-len(head):]
	copy(frame, head)
	return frame
}

// openAt sends a stream's headers if this is when the server sends them.
func (r *reply) openAt(now moment) {
	if r.streamed && r.server.imitation.headers == now {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.open()
	}
}

func (r *reply) open() {
	if !r.opened {
		r.opened = true
		r.w.Header().Set("Content-Type", r.dialect.contentType())
		r.w.(http.Flusher).Flush()
	}
}
