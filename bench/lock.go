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

// launching names the lock of the whole machine.
const launching = "launching servers on this machine"

// loading names the lock of one server, whichever name of loopback was used.
func loading(address targets.Address) string {
	host := strings.ToLower(address.URL.Hostname())
	if ip := net.ParseIP(host); ip.IsLoopback() || ip.IsUnspecified() {
		host = "localhost"
	}
	return "loading " + net.JoinHostPort(host, wire.Port(address.URL))
}

// locks are those that one experiment holds, by activity. The system frees
// them if the process dies.
type locks map[string]*flock.Flock

// take fails at once if another measurement has the lock. Shards share theirs.
func (l locks) take(activity, label string, shared bool) error {
	if l[activity] != nil {
		return nil
	}
	path := filepath.Join(os.TempDir(), "screen-"+strings.TrimPrefix(digest("", activity), ":"))
	// Read-only, and without O_CREATE, another user's file in a sticky folder opens too.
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
	l[activity] = lock
	os.Remove(path + ".holder")
	if file, err := os.OpenFile(path+".holder", os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644); err == nil {
		fmt.Fprintf(file, "pid %d, label %q, since %s", os.Getpid(), label, time.Now().Format(time.TimeOnly))
		file.Close()
	}
	return nil
}

func (l locks) release() {
	for _, lock := range l {
		lock.Close()
	}
}
