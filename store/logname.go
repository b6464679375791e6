package store

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

const (
	namePrefix     = "run-"
	stampLayout    = "20060102T150405.000000Z"
	supersededMark = ".superseded"
	logExtension   = ".jsonl"
)

// A logName is what the name of a stored log says: run-STAMP-ID-DIGEST.jsonl. The digest is of the label,
// and is absent from the names that the first release gave.
type logName struct {
	path string
	// stamp orders the store. It is the run's time, or just after the latest stamp if the clock has gone back.
	stamp           time.Time
	id, labelDigest string
	// superseded says that a later run of the label could not create a log.
	superseded bool
}

func labelDigest(label string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(label))) }

func (n logName) String() string {
	return namePrefix + n.stamp.UTC().Format(stampLayout) + "-" + n.id + "-" + n.labelDigest + logExtension
}

func parseLogName(path string) logName {
	name := logName{path: path}
	text := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), namePrefix), logExtension)
	text, name.superseded = strings.CutSuffix(text, supersededMark)
	stamp, rest, _ := strings.Cut(text, "-")
	name.stamp, _ = time.Parse(stampLayout, stamp) // a log that was named by hand is the oldest
	name.id, name.labelDigest, _ = strings.Cut(rest, "-")
	return name
}
