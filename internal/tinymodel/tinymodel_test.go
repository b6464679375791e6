package tinymodel

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func write(t *testing.T, layers int) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tiny.gguf")
	if err := Write(path, layers); err != nil {
		t.Fatal(err)
	}
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// The end-to-end tests load the file in real servers; this checks what they cannot.
func TestWrite(t *testing.T) {
	file := write(t, 2)
	if tensors := le.Uint64(file[8:]); string(file[:8]) != "GGUF\x03\x00\x00\x00" || tensors != 3+2*9 {
		t.Errorf("the file opens with %q and has %d tensors, want GGUF 3 and 21", file[:8], tensors)
	}
	if !bytes.Equal(file, write(t, 2)) {
		t.Error("two files with 2 layers differ, want the same bytes")
	}
	if err := Write(filepath.Join(t.TempDir(), "none.gguf"), 0); err == nil {
		t.Error("a model without layers was written, want an error")
	}
}
