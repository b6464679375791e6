// Package textfile turns a file, as people and their programs save it, into UTF-8 text: it undoes gzip, and the
// byte order marks and UTF-16 that Windows writes. The content decides, not the name, so a pipe reads the same.
package textfile

import (
	"bufio"
	"compress/gzip"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const gzipMagic = "\x1f\x8b"

// Decode returns the text in r, which may be gzipped. Errors of gzip, here or on reading, are those of
// [compress/gzip]; data that is cut off gives [io.ErrUnexpectedEOF].
func Decode(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	magic, _ := buffered.Peek(len(gzipMagic)) // An error comes again on reading.
	if string(magic) != gzipMagic {
		return UTF8(buffered), nil
	}
	unzipped, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, err
	}
	return UTF8(unzipped), nil
}

// UTF8 drops a byte order mark from the start of r, and converts from UTF-16 if the mark says so.
// Any other text passes through unchecked.
func UTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
