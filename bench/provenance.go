package bench

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"screen/bench/launch"
	"screen/internal/jsontext"
	"screen/internal/textfile"
	"screen/result"
	"screen/runfile"
	"screen/setting"
)

// Provenance is what makes a run auditable.
type Provenance struct {
	Pins []result.Pin
	// Before runs before any server is launched, and After once it has stopped.
	Before, After string
	Attachments   []Attachment
}

// An Attachment is a JSON file to store in the run.
type Attachment struct{ Name, Path string }

func (l *Lab) checkPins() error {
	for _, pin := range l.Pins {
		l.Progress.Doing("checking " + pin.Path)
		if err := checkPin(pin); err != nil {
			return fmt.Errorf("%s: %w", setting.Pin, err)
		}
	}
	return nil
}

func checkPin(pin result.Pin) error {
	file, err := os.Open(pin.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	if found := fmt.Sprintf("%x", hash.Sum(nil)); found != pin.SHA256 {
		return fmt.Errorf("%s has SHA-256 %s, not %s; use the pinned file, or update the pin",
			pin.Path, found, pin.SHA256)
	}
	return nil
}

func (l *Lab) hook(ctx context.Context, name setting.Name, command, runFile string) error {
	if command == "" {
		return nil
	}
	l.Progress.Doing("running " + name.String())
	if err := launch.Hook(ctx, command, runFile, *l.Secrets, l.Progress.Note); err != nil {
		return fmt.Errorf("the %s command failed: %w", name, err)
	}
	return nil
}

// afterHook gives the command the run's summary document as it stands.
func (l *Lab) afterHook(ctx context.Context, run *result.Run) error {
	if l.After == "" {
		return nil
	}
	var summary bytes.Buffer
	if err := runfile.WriteSummary(&summary, run); err != nil {
		return err
	}
	path := l.Store.Path(&run.Header, ".after.json")
	defer os.Remove(path)
	if err := os.WriteFile(path, summary.Bytes(), 0o666); err != nil {
		return err
	}
	return l.hook(ctx, setting.After, l.After, path)
}

// attach stores every attachment that can be read, and returns the first error.
func (l *Lab) attach(run *result.Run, since time.Time) (firstErr error) {
	for _, attachment := range l.Attachments {
		content, err := readAttachment(attachment.Path, since)
		if err != nil {
			firstErr = cmp.Or(firstErr, fmt.Errorf("%s %s: %w", setting.Attach, attachment.Name, err))
			continue
		}
		if run.Attachments == nil {
			run.Attachments = map[string]json.RawMessage{}
		}
		run.Attachments[attachment.Name] = l.Secrets.HideJSON(content)
	}
	return firstErr
}

func readAttachment(path string, since time.Time) (json.RawMessage, error) {
	const maxSize, fileClockTick = 16 << 20, 20 * time.Millisecond
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; the server must write it before it exits", err)
	case info.ModTime().Before(since.Add(-fileClockTick)):
		return nil, fmt.Errorf("%s is older than this run's server, so it is another run's; "+
			"check where the server writes", path)
	case info.Size() > maxSize:
		return nil, fmt.Errorf("%s is over the limit of %d MiB; attach a summary of it", path, maxSize>>20)
	}
	content, err := os.ReadFile(path)
	if err == nil {
		content, err = io.ReadAll(textfile.UTF8(bytes.NewReader(content)))
	}
	if err == nil {
		content = jsontext.NonFiniteToNull(content)
		err = json.Unmarshal(content, new(json.RawMessage))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w; it must hold one JSON value", path, err)
	}
	return content, nil
}
