package store

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"screen/result"
	"screen/runfile"
)

var began = time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)

func record(t *testing.T, store Store, h result.Header) {
	t.Helper()
	recorder, err := store.Record(h)
	if err != nil {
		t.Fatal(err)
	}
	recorder.Status = result.Complete
	if err := recorder.Finish(); err != nil {
		t.Fatal(err)
	}
}

func wantFound(t *testing.T, store Store, name, id string, status result.Status) {
	t.Helper()
	runs, err := store.Find(name, runfile.RoundsOnly)
	if err != nil || len(runs) != 1 {
		t.Fatalf("%s: got %d runs and the error %v, want one run", name, len(runs), err)
	}
	if runs[0].ID != id || runs[0].Status != status {
		t.Errorf("%s: got the %s run %q, want the %s run %q", name, runs[0].Status, runs[0].ID, status, id)
	}
}

func TestOrderInTheStoreDoesNotRestOnTheClock(t *testing.T) {
	store := Store{t.TempDir()}
	ahead := &result.Run{ID: "ahead", Label: "B", Time: began.Add(time.Hour)}
	ahead.Status = result.Complete
	var log bytes.Buffer
	if err := runfile.WriteLog(&log, ahead); err != nil {
		t.Fatal(err)
	}
	// This name, without the label's digest, is that of the first release.
	if err := os.WriteFile(store.Path(&ahead.Header, ".jsonl"), log.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
	wantFound(t, store, "B", "ahead", result.Complete)
	for i, id := range []string{"c", "b", "a"} {
		record(t, store, result.Header{ID: id, Label: "B", Time: began.Add(-time.Duration(i) * time.Minute)})
		wantFound(t, store, "B", id, result.Complete)
	}
	wantFound(t, store, "ahead", "ahead", result.Complete)
}

func TestClaimNeedsNoRoom(t *testing.T) {
	store := Store{t.TempDir()}
	record(t, store, result.Header{ID: "old", Label: "B", Time: began})
	if _, err := store.claim(&result.Header{ID: "empty", Label: "B", Time: began}); err != nil {
		t.Fatal(err)
	}
	wantFound(t, store, "B", "empty", result.Failed)

	record(t, store, result.Header{ID: "good", Label: "B", Time: began})
	for range 2 {
		// No file can be created under a folder that does not exist.
		header := result.Header{ID: filepath.Join("no", "file"), Label: "B", Time: began}
		if _, err := store.Record(header); err == nil {
			t.Fatal("got a log, want an error")
		}
		wantFound(t, store, "B", "", result.Failed)
	}
	wantFound(t, store, "good", "good", result.Complete)
}

func TestIDOfTheLastShardFindsTheWholeSet(t *testing.T) {
	store := Store{t.TempDir()}
	for i, id := range []string{"first", "second"} {
		shard := &result.Shard{Index: i, Count: 2, StartAt: began}
		record(t, store, result.Header{ID: id, Label: "B", Time: began, Shard: shard})
	}
	record(t, store, result.Header{ID: "later", Label: "B", Time: began})
	if runs, err := store.Find("second", runfile.RoundsOnly); len(runs) != 2 {
		t.Errorf("got %d shards and the error %v, want 2", len(runs), err)
	}
}

func TestSummaryAndCopiesFollowTheLog(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	recorder, err := Store{t.TempDir()}.Record(result.Header{ID: "id", Label: "B", Time: began})
	must(err)
	var copied bytes.Buffer
	reader, broken := io.Pipe()
	reader.Close()
	recorder.Copies = []io.Writer{broken, &copied}
	summaryPath := filepath.Join(t.TempDir(), "summary.json")
	must(recorder.KeepSummary(summaryPath))
	must(recorder.Start())
	for repeat := range 3 {
		recorder.AddRequest(&result.Request{Index: repeat})
		must(recorder.AddRound(result.Round{Repeat: repeat}))
		runs, err := runfile.ReadFile(summaryPath, runfile.RoundsOnly)
		must(err)
		if rounds := runs[0].Rounds; len(rounds) != repeat+1 || rounds[repeat].Repeat != repeat {
			t.Fatalf("got the rounds %+v in the summary, want repeats 0 to %d", rounds, repeat)
		}
	}
	recorder.Status = result.Complete
	must(recorder.Finish())
	log, err := os.ReadFile(recorder.File)
	must(err)
	if copied.String() != string(log) || strings.Count(string(log), "\n") != 8 {
		t.Errorf("got the copy\n%s\nand the log\n%s\nwant the same 8 lines in both", &copied, log)
	}
	if err := recorder.CopyError(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v for the broken copy, want %v", err, io.ErrClosedPipe)
	}
}
