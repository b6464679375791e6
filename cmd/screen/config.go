package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"screen/bench"
	"screen/setting"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

func defineConfig(cmd *cobra.Command) {
	define(cmd, topicGeneral, func(f *pflag.FlagSet) {
		f.String("config", "", "read flags from a YAML or JSON `file`; the command line wins")
		mark(f, holdsInputFile, "config")
	})
}

// applyConfig sets the flags that the command line left alone. A key that only
// another command takes is passed over, so that one file serves them all.
func (l *commandLine) applyConfig() {
	path := l.text("config")
	if path == "" {
		return
	}
	var typed, seen []string
	l.cmd.Flags().Visit(func(f *pflag.Flag) { typed = append(typed, f.Name) })
	nodes, err := readConfig(path)
	if err != nil {
		l.refuse(err)
		l.lostValue = true
	}
	for pair := range slices.Chunk(nodes, 2) {
		key, node := pair[0], pair[1]
		name := strings.ReplaceAll(strings.ToLower(strings.TrimLeft(strings.TrimSpace(key.Value), "-")), "_", "-")
		flag, hasValue := l.cmd.Flag(name), node.Tag != "!!null"
		var keyErr, valueErr error
		switch {
		case !isConfigKey(l.cmd.Root(), name):
			keyErr = fmt.Errorf("there is no flag %q; keys are the flags' names, without the dashes",
				nameOnly(key.Value))
			l.lostValue = true
		case name == "require" && flag == nil && hasValue:
			keyErr = fmt.Errorf("'%s' cannot enforce require; give it a config without that key", l.cmd.Name())
		case slices.Contains(seen, name):
			keyErr = fmt.Errorf("%s is given twice; keep one, or make it a list", name)
		}
		if flag != nil && hasValue && !overridden(name, typed) {
			valueErr = l.setFromConfig(flag, node)
		}
		if err := cmp.Or(keyErr, valueErr); err != nil {
			l.refuse(fmt.Errorf("%s, line %d: %w", path, key.Line, err))
		}
		seen = append(seen, name)
	}
}

// setFromConfig gives a flag all of its values, and returns the first error.
func (l *commandLine) setFromConfig(flag *pflag.Flag, node *yaml.Node) error {
	values, firstErr := valuesOf(flag, node)
	l.lostValue = l.lostValue || firstErr != nil
	for _, text := range values {
		err := l.set(flag, text)
		firstErr = cmp.Or(firstErr, err)
	}
	return firstErr
}

// readConfig returns a file's keys and values, alternating. If the file is malformed, it returns the error with the
// keys and values of the lines that parse alone, since those may give the label and --out.
func readConfig(path string) ([]*yaml.Node, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	nodes, err := parseMapping(content)
	if err == nil {
		return nodes, nil
	}
	for line := range bytes.Lines(content) {
		ofLine, _ := parseMapping(bytes.Trim(line, "{}, \t\r\n"))
		nodes = append(nodes, ofLine...)
	}
	return nodes, fmt.Errorf("%s: %w", path, withoutQuotation(err))
}

func parseMapping(content []byte) ([]*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(content, &document); err != nil || len(document.Content) == 0 {
		return nil, err
	}
	if document.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("this is not a list of flags; write lines like 'concurrency: 1,4,8'")
	}
	return document.Content[0].Content, nil
}

// isConfigKey reports that some command which reads a config has a flag by that name.
func isConfigKey(root *cobra.Command, name string) bool {
	return name != "config" && slices.ContainsFunc(root.Commands(), func(cmd *cobra.Command) bool {
		return cmd.Flag("config") != nil && cmd.Flag(name) != nil
	})
}

// overridden reports that the command line gives a flag, or one that excludes it.
func overridden(name string, typed []string) bool {
	isThis := func(s setting.Name) bool { return flagFor(s) == name }
	wasTyped := func(s setting.Name) bool { return slices.Contains(typed, flagFor(s)) }
	fromLike := wasTyped(setting.Like) && slices.ContainsFunc(bench.FromLike, isThis)
	given := slices.Contains(typed, name) || fromLike
	return given || slices.ContainsFunc(bench.Exclusive, func(set []setting.Name) bool {
		return slices.ContainsFunc(set, isThis) && slices.ContainsFunc(set, wasTyped)
	})
}

// valuesOf returns a config's value as the command line would give it.
func valuesOf(flag *pflag.Flag, node *yaml.Node) (values []string, err error) {
	switch node.Kind {
	case yaml.AliasNode:
		return valuesOf(flag, node.Alias)
	case yaml.MappingNode:
		if roleOf(flag) != holdsJSON {
			return nil, fmt.Errorf("%s takes text or a list; put a value with a colon in quotes", flag.Name)
		}
		var object any // its shape is the user's own
		if err := node.Decode(&object); err != nil {
			return nil, withoutQuotation(err)
		}
		encoded, err := json.Marshal(object)
		return []string{string(encoded)}, err
	case yaml.SequenceNode:
		for _, item := range node.Content {
			if item.Kind != yaml.ScalarNode {
				return nil, fmt.Errorf("%s takes a list of plain values; put one with a colon in quotes", flag.Name)
			}
			values = append(values, item.Value)
		}
		if flag.Value.Type() == repeatable {
			return values, nil
		}
		return []string{strings.Join(values, ",")}, nil
	}
	return []string{node.Value}, nil
}
