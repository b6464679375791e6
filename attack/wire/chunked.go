package wire

import (
	"bytes"
	"errors"
	"io"
	"strconv"
)

var errChunks = errors.New("the reply's chunked encoding is malformed; check any proxy before the server")

// A chunkedBody removes the chunked transfer encoding. Unlike net/http's reader, it can go on after a read that found
// nothing yet, which lets the poller read it.
type chunkedBody struct {
	source io.Reader
	// left is how much of the current chunk's data is still to come.
	left int
	next chunkPart
	// line is the start of a line whose end is still to come.
	line []byte
	// framing counts the bytes since the last data, so that endless framing is an error.
	framing int
	err     error
}

type chunkPart uint8

const (
	sizeLine chunkPart = iota
	endOfData
	trailer
	nothing
)

// Read ends at the last chunk, since a server may be slow to send the blank line after it.
func (b *chunkedBody) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil {
		switch {
		case b.next >= trailer:
			return 0, io.EOF
		case b.err != nil:
			return 0, b.err
		}
		n, err = b.source.Read(p)
		n = b.decode(p[:n])
	}
	if errors.Is(err, io.EOF) && b.next < trailer {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// skipTrailer reads what follows the last chunk, and reports whether the response ended exactly there.
func (b *chunkedBody) skipTrailer(scratch []byte) bool {
	for b.next == trailer && b.err == nil {
		n, err := b.source.Read(scratch)
		if b.decode(scratch[:n]); err != nil {
			return false
		}
	}
	return b.err == nil
}

// decode moves the data in p to its front, and returns their size.
func (b *chunkedBody) decode(p []byte) (size int) {
	for rest := p; len(rest) > 0 && b.err == nil; {
		if b.left > 0 {
			n := copy(p[size:], rest[:min(b.left, len(rest))])
			size, rest, b.left, b.framing = size+n, rest[n:], b.left-n, 0
			continue
		}
		line, after, whole := bytes.Cut(rest, []byte("\n"))
		b.framing += len(rest) - len(after)
		if rest = after; !whole || len(b.line) > 0 {
			line = append(b.line, line...)
			b.line = line
		}
		if b.framing > maxHeader || b.next == nothing {
			b.err = errChunks
		} else if whole {
			b.err = b.readLine(bytes.TrimRight(line, " \t\r"))
			b.line = b.line[:0]
		}
	}
	return size
}

func (b *chunkedBody) readLine(line []byte) error {
	switch b.next {
	case sizeLine:
		digits, _, _ := bytes.Cut(line, []byte(";"))
		size, err := strconv.ParseUint(string(digits), 16, 31)
		if err != nil {
			return errChunks
		}
		if b.left, b.next = int(size), endOfData; size == 0 {
			b.next = trailer
		}
	case endOfData:
		if b.next = sizeLine; len(line) > 0 {
			return errChunks
		}
	default:
		if len(line) == 0 {
			b.next = nothing
		}
	}
	return nil
}
