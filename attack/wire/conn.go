package wire

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"

	"github.com/valyala/fasthttp"
)

const (
	readBuffer = 2 << 10
	maxHeader  = 64 << 10
)

// ErrNotTaken reports that the server closed the connection before the request
// reached it, so that it is safe to send on another.
var ErrNotTaken = errors.New("the server closed the connection before it took the request")

// A Conn carries one request at a time.
type Conn struct {
	endpoint *Endpoint
	socket   *socket
	stream   io.ReadWriter // the socket, or TLS over it
	reader   *bufio.Reader

	body      io.Reader // without its transfer encoding
	chunked   bool
	busy      bool // until a response has been read to its end
	closing   bool
	used      bool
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
	response := fasthttp.AcquireResponse()
	defer fasthttp.ReleaseResponse(response)
	header := &response.Header
	for first := true; first || header.StatusCode() < http.StatusOK; first = false {
		if err := c.readHeader(header); err != nil {
			return Response{}, err
		}
	}
	length := header.ContentLength()
	c.chunked, c.closing = length == -1, header.ConnectionClose()
	switch {
	case c.chunked:
		c.body = httputil.NewChunkedReader(c.reader)
	case length >= 0 || header.StatusCode() == http.StatusNoContent:
		c.body = io.LimitReader(c.reader, int64(length))
	default:
		c.body, c.closing = c.reader, true
	}
	head := Response{Status: header.StatusCode(), Location: string(header.Peek("Location")), Body: c.body}
	var err error
	if string(header.ContentEncoding()) == "gzip" {
		head.Body, err = gzip.NewReader(c.body)
	}
	return head, err
}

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

func (c *Conn) readHeader(header *fasthttp.ResponseHeader) error {
	err := header.Read(c.reader)
	if _, small := errors.AsType[*fasthttp.ErrSmallBuffer](err); small {
		if c.reader.Size() >= maxHeader {
			return fmt.Errorf("the response's headers are over the limit of %d KiB", maxHeader>>10)
		}
		c.reader = bufio.NewReaderSize(c.reader, maxHeader) // nothing was consumed
		return c.readHeader(header)
	}
	if err != nil {
		// The parser's message quotes bytes, which may hold part of a key.
		return errors.New("the reply is not HTTP, or was cut off in its headers; check the scheme and port of --base-url")
	}
	return nil
}

// Streaming says that every first chunk has come, so that reads may be gathered from now on.
func (c *Conn) Streaming() { c.socket.setUrgent(false) }

// Arrival describes the latest read from the network.
func (c *Conn) Arrival() Arrival { return c.socket.arrival }

// Drain reads what is left of the response, so that the connection can be used again.
func (c *Conn) Drain(scratch []byte) {
	for !c.closing {
		if _, err := c.body.Read(scratch); err != nil {
			var trailer fasthttp.ResponseHeader
			c.busy = !errors.Is(err, io.EOF) || c.chunked && trailer.ReadTrailer(c.reader) != nil
			c.idleSince = Now()
			return
		}
	}
}

// Abort makes reads and writes fail, now and later. Any goroutine may call it.
func (c *Conn) Abort() { c.socket.abort() }
