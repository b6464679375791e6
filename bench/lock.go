package bench

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"screen/attack/wire"
	"screen/targets"
)

// locks keep two measurements from disturbing each other. The system frees them if the process dies.
type locks struct {
	// folder is empty if no locks are taken.
	folder string
	held   map[string]*flock.Flock
}

// hostAndPort names a server, whichever name of loopback was used.
func hostAndPort(address targets.Address) string {
	host := strings.ToLower(address.URL.Hostname())
	if ip := net.ParseIP(host); ip.IsLoopback() || ip.IsUnspecified() {
		host = "localhost"
	}
	return net.JoinHostPort(host, wire.Port(address.URL))
}

// takeFor takes the lock of a server, which shards share. To launch one takes that of the whole machine too.
func (l locks) takeFor(subject Subject, address targets.Address, shard bool) error {
	if subject.Command != "" {
		if err := l.take("launching servers on this machine", subject.Label, false); err != nil {
			return err
		}
	}
	return l.take("loading "+hostAndPort(address), subject.Label, shard)
}

// take fails at once if another measurement has the lock.
func (l locks) take(activity, label string, shared bool) error {
	if l.folder == "" || l.held[activity] != nil {
		return nil
	}
	path := filepath.Join(l.folder, "screen-"+digest(activity))
	// In a sticky folder, another user's file opens only read-only and without O_CREATE. So it is created apart.
	if file, err := os.OpenFile(path+".lock", os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o444); err == nil {
		file.Close()
	}
	lock := flock.New(path+".lock", flock.SetFlag(os.O_RDONLY))
	try := lock.TryLock
	if shared {
		try = lock.TryRLock
	}
	taken, err := try()
	if err != nil {
		return fmt.Errorf("cannot take the lock for %s: %w; set TMPDIR to a writable folder", activity, err)
	}
	if !taken {
		holder, _ := os.ReadFile(path + ".holder") // it is only a courtesy
		return fmt.Errorf("another measurement is %s (%s), and each would disturb the other; wait for it to end",
			activity, holder)
	}
	l.held[activity] = lock
	os.Remove(path + ".holder")
	if file, err := os.OpenFile(path+".holder", os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644); err == nil {
		fmt.Fprintf(file, "pid %d, label %q, since %s", os.Getpid(), label, time.Now().Format(time.TimeOnly))
		file.Close()
	}
	return nil
}

func (l locks) release() {
	for _, lock := range l.held {
		lock.Close()
	}
}
