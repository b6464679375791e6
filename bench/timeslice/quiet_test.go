package timeslice

import (
	"testing"
	"time"
)

func TestPatienceWaitsOutABurstButNotALastingLoad(t *testing.T) {
	looks := 0
	busyFor := func(n int) func() bool {
		looks = 0
		return func() bool {
			looks++
			return looks > n
		}
	}
	var p patience
	p.await(t.Context(), busyFor(20))
	if looks != 21 || p.lasting {
		t.Errorf("a burst: got %d looks and lasting %t, want 21 and false", looks, p.lasting)
	}
	for name, p := range map[string]*patience{
		"a lasting load": {lasting: true}, "a seldom quiet machine": {waited: time.Hour},
	} {
		p.await(t.Context(), busyFor(1000))
		if looks > 1000 || !p.lasting {
			t.Errorf("%s: got %d looks and lasting %t, want it to give up", name, looks, p.lasting)
		}
		p.await(t.Context(), busyFor(0))
		if p.lasting {
			t.Errorf("%s: got it lasting after a quiet moment, want it over", name)
		}
	}
}

func TestOnlyHarmlessFilesInDevAreNoDevices(t *testing.T) {
	for path, want := range map[string]bool{
		"/dev/nvidia0": true, "/dev/dri/renderD128": true, "/dev/kfd": true, "/dev/dxg": true, "/dev/accel/0": true,
		"/dev/null": false, "/dev/pts/3": false, "/dev/shm/queue": false, "/devel/model": false, "socket:[7]": false,
	} {
		if got := isDevice(path); got != want {
			t.Errorf("%s: got %t, want %t", path, got, want)
		}
	}
}
