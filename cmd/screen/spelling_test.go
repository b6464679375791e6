package main

import (
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"screen/setting"
)

func isFlag(name string) bool {
	commands := new(app).rootCommand().Commands()
	return slices.ContainsFunc(commands, func(cmd *cobra.Command) bool {
		return cmd.Name() != "sim" && cmd.Flag(name) != nil
	})
}

// stringsIn returns the string literals of a Go file, as they are written.
func stringsIn(t *testing.T, path string) (literals []string) {
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
	for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
		if kind == token.STRING {
			literals = append(literals, text)
		}
	}
	return literals
}

func TestEverySettingIsSpeltAsAFlag(t *testing.T) {
	for _, literal := range stringsIn(t, "../../setting/setting.go") {
		if flag := flagFor(setting.Name(strings.Trim(literal, `"`))); !isFlag(flag) {
			t.Errorf("%s: got --%s, want a flag that some command has", literal, flag)
		}
	}
}

func TestLibraryNamesNoFlag(t *testing.T) {
	packages, _ := filepath.Glob("../../*/*.go")
	nested, _ := filepath.Glob("../../[ab]*/*/*.go")
	for _, path := range append(packages, nested...) {
		// Package redact knows the flags of other programs, some of which have the same names.
		if strings.HasSuffix(path, "_test.go") || filepath.Base(filepath.Dir(path)) == "redact" {
			continue
		}
		for _, literal := range stringsIn(t, path) {
			for _, word := range regexp.MustCompile(`[ "]--([a-z-]+)`).FindAllStringSubmatch(literal, -1) {
				if isSentence := strings.Contains(literal, " "); isSentence && isFlag(word[1]) {
					t.Errorf("%s: got --%s in %s, want a setting.Name", path, word[1], literal)
				}
			}
		}
	}
}
