package launch

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"screen/redact"
)

const (
	tailLines = 15
	// maxLine is where an endless line is cut.
	maxLine = 1 << 20
)

// A follower reads a command's output line by line and hides the secrets in it.
type follower struct {
	done chan struct{}
	// busy says that a line has been read, and is still being searched for secrets.
	busy *atomic.Bool
}

// followLines returns the end of the pipe that the command writes to.
func followLines(secrets redact.Secrets, each func(line string)) (follower, *os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return follower{}, nil, err
	}
	f := follower{make(chan struct{}), new(atomic.Bool)}
	go func() {
		defer close(f.done)
		defer r.Close()
		var held string // where a line is cut, the possible start of a secret
		for lines := bufio.NewReaderSize(r, maxLine); ; {
			piece, cut, err := lines.ReadLine()
			if err != nil {
				return
			}
			f.busy.Store(true)
			line := held + string(piece)
			end := len(line)
			if cut {
				end -= secrets.Undecided(line)
			}
			held = line[end:]
			each(secrets.HideInLog(line[:end]))
			f.busy.Store(false)
		}
	}()
	return f, w, nil
}

// wait lets the last lines through, also long ones on a slow machine.
// A child that outlives the command may hold the pipe for ever, and may go on writing to it.
func (f follower) wait() {
	for deadline := time.Now().Add(grace); ; {
		select {
		case <-f.done:
			return
		case <-time.After(250 * time.Millisecond):
		}
		if !f.busy.Load() || time.Now().After(deadline) {
			return
		}
	}
}

// A log keeps a server's output in a file, and its last lines at hand.
type log struct {
	follower
	mu   sync.Mutex
	last []string
}

func createLog(path string) (*os.File, error) {
	if path == "" {
		return os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// newLog returns the end of the pipe that the server writes to.
func newLog(path string, secrets redact.Secrets) (*log, *os.File, error) {
	file, err := createLog(path)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot keep the server's log: %w", err)
	}
	l := &log{}
	follower, output, err := followLines(secrets, func(line string) {
		_, _ = file.WriteString(line + "\n") // a full disk must not block the server
		l.mu.Lock()
		defer l.mu.Unlock()
		if strings.TrimSpace(line) != "" {
			l.last = append(l.last[max(0, len(l.last)+1-tailLines):], line)
		}
	})
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	l.follower = follower
	go func() {
		<-follower.done
		file.Close()
	}()
	return l, output, nil
}

func (l *log) tail() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.last)
}
