package main

import (
	"os"
	"path/filepath"
	"strings"
)

// sameFile takes resolved paths. A file that is yet to be written, as an attachment is, goes by its path alone.
func sameFile(a, b string) bool {
	infoA, _ := os.Stat(a)
	infoB, _ := os.Stat(b)
	return a == b || os.SameFile(infoA, infoB)
}

// resolve returns the absolute path of the file that a name leads to. Unlike filepath.EvalSymlinks, it follows
// a link to a file that does not exist yet.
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
