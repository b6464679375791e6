package result

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func record(t *testing.T, store Store, h Header) {
	t.Helper()
	recorder, err := store.Record(h)
	if err != nil {
		t.Fatal(err)
	}
	recorder.Status = Complete
	if err := recorder.Finish(); err != nil {
		t.Fatal(err)
	}
}

func wantFound(t *testing.T, store Store, name, id string, status Status) {
	t.Helper()
	runs, err := store.Find(name, RoundsOnly)
	if err != nil || len(runs) != 1 {
		t.Fatalf("%s: got %d runs and the error %v, want one run", name, len(runs), err)
	}
	if runs[0].ID != id || runs[0].Status != status {
		t.Errorf("%s: got the %s run %q, want the %s run %q", name, runs[0].Status, runs[0].ID, status, id)
	}
}

func TestOrderInTheStoreDoesNotRestOnTheClock(t *testing.T) {
	store := Store{t.TempDir()}
	ahead := &Run{Header: Header{ID: "ahead", Label: "B", Time: began.Add(time.Hour)}, End: End{Status: Complete}}
	// This name, without the label's digest, is that of the first release.
	if err := os.WriteFile(store.Path(&ahead.Header, ".jsonl"), []byte(logOf(ahead)), 0o666); err != nil {
		t.Fatal(err)
	}
	wantFound(t, store, "B", "ahead", Complete)
	for i, id := range []string{"c", "b", "a"} {
		record(t, store, Header{ID: id, Label: "B", Time: began.Add(-time.Duration(i) * time.Minute)})
		wantFound(t, store, "B", id, Complete)
	}
	wantFound(t, store, "ahead", "ahead", Complete)
}

func TestClaimNeedsNoRoom(t *testing.T) {
	store := Store{t.TempDir()}
	record(t, store, Header{ID: "old", Label: "B", Time: began})
	if _, err := store.claim(&Header{ID: "empty", Label: "B", Time: began}); err != nil {
		t.Fatal(err)
	}
	wantFound(t, store, "B", "empty", Failed)

	record(t, store, Header{ID: "good", Label: "B", Time: began})
	for range 2 {
		// No file can be created under a folder that does not exist.
		if _, err := store.Record(Header{ID: filepath.Join("no", "file"), Label: "B", Time: began}); err == nil {
			t.Fatal("got a log, want an error")
		}
		wantFound(t, store, "B", "", Failed)
	}
	wantFound(t, store, "good", "good", Complete)
}

func TestIDOfTheLastShardFindsItsFellows(t *testing.T) {
	store := Store{t.TempDir()}
	for i, id := range []string{"first", "second"} {
		record(t, store, Header{ID: id, Label: "B", Time: began, Shard: &Shard{Index: i, Count: 2, StartAt: began}})
	}
	record(t, store, Header{ID: "later", Label: "B", Time: began})
	if runs, err := store.Find("second", RoundsOnly); len(runs) != 2 {
		t.Errorf("got %d shards and the error %v, want 2", len(runs), err)
	}
}
