package wire

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
)

// ErrNotTaken reports a request that never reached the server, so that it is safe to send on another connection.
var ErrNotTaken = errors.New("the server closed the connection before it took the request")

// A Conn carries one request at a time.
type Conn struct {
	endpoint *Endpoint
	socket   *socket
	stream   io.ReadWriter    // the socket, or TLS over it
	limited  io.LimitedReader // the stream, with a limit while headers are read
	reader   *bufio.Reader

	body      io.Reader // without its transfer encoding
	chunks    chunkedBody
	busy      bool // until a response has been read to its end
	closing   bool // the server will close the connection after this response
	used      bool // the server has answered on it
	idleSince Instant
}

// A Response is the head of a reply. Its body is read from the Conn.
type Response struct {
	Status   int
	Location string
	Body     io.Reader
}

// Send writes an encoded request and reads the head of the response.
func (c *Conn) Send(request []byte) (Response, error) {
	c.busy = true
	c.socket.setUrgent(true)
	// After a failed write the server may still have answered, as with a 413.
	_, writeErr := c.stream.Write(request)
	if _, err := c.reader.Peek(1); err != nil {
		return Response{}, c.unanswered(err, writeErr)
	}
	c.used = true
	h, err := c.readHead()
	if err != nil {
		return Response{}, err
	}
	if err := c.frameBody(h); err != nil {
		return Response{}, err
	}
	response := Response{Status: h.status, Location: h.header.Get("Location"), Body: c.body}
	if slices.Contains(h.list("Content-Encoding"), "gzip") {
		response.Body, err = gzip.NewReader(c.body)
	}
	return response, err
}

// frameBody works out where the body that follows a head ends.
func (c *Conn) frameBody(h head) error {
	lengths := h.list("Content-Length")
	c.closing = h.closes()
	switch {
	case h.status == http.StatusNoContent:
		c.body = http.NoBody
	case slices.Contains(h.list("Transfer-Encoding"), "chunked"):
		c.chunks = chunkedBody{source: c.reader}
		c.body = &c.chunks
	case len(lengths) == 0:
		c.body, c.closing = c.reader, true
	default:
		length, err := strconv.ParseUint(lengths[0], 10, 63)
		if err != nil || len(lengths) > 1 {
			return errors.New("the reply's Content-Length is not one number; check any proxy before the server")
		}
		c.body = &sizedBody{io.LimitedReader{R: c.reader, N: int64(length)}}
	}
	return nil
}

// unanswered returns the error for a connection that ended before the first byte of a response.
func (c *Conn) unanswered(readErr, writeErr error) error {
	if c.used {
		c.endpoint.reuse.refuted.Store(true)
	}
	// A reset proves nothing: the server may have read the request first.
	if errors.Is(readErr, io.EOF) && (writeErr != nil || c.socket.unacknowledged()) {
		return ErrNotTaken
	}
	return fmt.Errorf("the server closed the connection without answering (%w)", readErr)
}

// A Consumer takes the next bytes of a body, which are valid until it returns, and says whether it wants more.
type Consumer func(data []byte) (more bool)

// Follow gives a response's body to consume as it comes. It returns nil at the body's end, or once consume has had
// enough. consume may run on a goroutine that reads for many connections, so it must not block, unless mayBlock is set.
func (c *Conn) Follow(response Response, buffer []byte, consume Consumer, mayBlock bool) (err error) {
	if compressed := response.Body != c.body; compressed || mayBlock { // gzip cannot go on after an empty read
		err = readInto(response.Body, buffer, consume)
	} else {
		err = c.socket.follow(response.Body, buffer, consume)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func readInto(body io.Reader, buffer []byte, consume Consumer) error {
	for {
		n, err := body.Read(buffer)
		if n > 0 && !consume(buffer[:n]) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// Gatherer returns what decides how long the reading of this connection may pause.
func (c *Conn) Gatherer() *Gatherer { return c.socket.gatherer() }

// Streaming says that every first chunk has come, so that reads may be gathered from now on.
func (c *Conn) Streaming() { c.socket.setUrgent(false) }

// Arrival describes the latest read from the network.
func (c *Conn) Arrival() Arrival { return c.socket.arrival }

// Drain reads what is left of the response, so that the connection can be used again.
func (c *Conn) Drain(scratch []byte) {
	for !c.closing {
		if _, err := c.body.Read(scratch); err != nil {
			ended := errors.Is(err, io.EOF)
			if ended && c.body == &c.chunks {
				ended = c.chunks.skipTrailer(scratch)
			}
			c.busy, c.idleSince = !ended, Now()
			return
		}
	}
}

// Abort makes reads and writes fail, now and later. Any goroutine may call it.
func (c *Conn) Abort() { c.socket.abort() }
