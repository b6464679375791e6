package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// checkOut refuses an --out that is an input of the command, or a file of the store.
func (a *app) checkOut(name string) error {
	out := resolve(name)
	for _, given := range a.line.given {
		if input := given.inputPath(); input != "" && sameFile(out, resolve(input)) {
			return fmt.Errorf("--out %s is the file that --%s reads; give --out another name", name, given.flag)
		}
	}
	stored, _ := a.store.Files() // a store that cannot be read is reported when the run claims its label
	for _, path := range stored {
		if sameFile(out, path) {
			return fmt.Errorf("--out %s is a run in the store, %s; give --out another name", name, a.store.Dir)
		}
	}
	return nil
}

// inputPath returns the file that a setting has the command read, if there is one.
func (s flagValue) inputPath() string {
	text := strings.TrimSpace(s.text)
	switch s.flag {
	case "dataset", "trace", "cases", "config", "ca-cert":
		return s.text
	case "pin":
		if at := strings.LastIndex(text, "="); at >= 0 {
			return text[:at]
		}
		return text
	case "attach":
		return text[strings.Index(text, "=")+1:]
	}
	return ""
}

func sameFile(a, b string) bool {
	infoA, _ := os.Stat(a) // a file that is yet to be written, as an attachment is, goes by its path
	infoB, _ := os.Stat(b)
	return a == b || os.SameFile(infoA, infoB)
}

// resolve returns the absolute path of the file that a name leads to. The file need not exist.
func resolve(path string) string {
	const mostLinks = 40
	folder, _ := os.Getwd() // without one, the path stays relative
	for range mostLinks {
		if !filepath.IsAbs(path) && folder != "" {
			path = folder + string(filepath.Separator) + path // Join would cancel a link against a ".." after it
		}
		var name string
		folder, name = filepath.Split(path)
		if linked, err := filepath.EvalSymlinks(folder); err == nil {
			folder = linked
		}
		path = filepath.Join(folder, name)
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		path = target
	}
	return path
}

// relative shortens a resolved path that is under the working directory.
func relative(path string) string {
	return strings.TrimPrefix(path, resolve(".")+string(filepath.Separator))
}
