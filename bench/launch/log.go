package launch

import (
	"bufio"
	"os"
	"os/exec"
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

// A process is a command in a group of its own, whose output is read line by line.
type process struct {
	*group
	// outputEnded is closed once nothing holds the other end of the output's pipe.
	outputEnded chan struct{}
	// busy says that a line has been read, and is still being searched for secrets.
	busy atomic.Bool
}

// startProcess calls each, from a goroutine of its own, with every line of the command's output, less its secrets.
func startProcess(cmd *exec.Cmd, secrets redact.Secrets, each func(line string)) (*process, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	p := &process{outputEnded: make(chan struct{})}
	go func() {
		defer close(p.outputEnded)
		defer r.Close()
		var held string // where a line is cut, the possible start of a secret
		for lines := bufio.NewReaderSize(r, maxLine); ; {
			piece, cut, err := lines.ReadLine()
			if err != nil {
				return
			}
			p.busy.Store(true)
			line := held + string(piece)
			end := len(line)
			if cut {
				end -= secrets.Undecided(line)
			}
			held = line[end:]
			each(secrets.HideInLog(line[:end]))
			p.busy.Store(false)
		}
	}()
	cmd.Stdout, cmd.Stderr = w, w
	p.group, err = startGroup(cmd)
	return p, err
}

// drain lets the last lines through, also long ones on a slow machine.
// A child that outlives the command may hold the pipe for ever, and may go on writing to it.
func (p *process) drain() {
	for deadline := time.Now().Add(grace); ; {
		select {
		case <-p.outputEnded:
			return
		case <-time.After(250 * time.Millisecond):
		}
		if !p.busy.Load() || time.Now().After(deadline) {
			return
		}
	}
}

// A log keeps a server's output in a file, and its last lines at hand.
type log struct {
	file *os.File // nil if no file is kept
	mu   sync.Mutex
	last []string
}

func (l *log) add(line string) {
	_, _ = l.file.WriteString(line + "\n") // a full disk must not block the server
	l.mu.Lock()
	defer l.mu.Unlock()
	if strings.TrimSpace(line) != "" {
		l.last = append(l.last[max(0, len(l.last)+1-tailLines):], line)
	}
}

func (l *log) tail() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.last)
}
