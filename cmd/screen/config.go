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

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

func defineConfig(cmd *cobra.Command) {
	define(cmd, topicGeneral, func(f *pflag.FlagSet) {
		f.String("config", "", "read flags from a YAML or JSON `file`; the command line wins")
	})
}

// applyConfig sets the flags that the command line left alone. A key that only
// another command takes is passed over, so that one file serves them all.
func (l *commandLine) applyConfig() {
	flags := l.cmd.Flags()
	path, _ := flags.GetString("config") // a command without the flag has no file
	if path == "" {
		return
	}
	var typed, seen []string
	flags.Visit(func(f *pflag.Flag) { typed = append(typed, f.Name) })
	nodes, err := readConfig(path)
	if err != nil {
		l.refuse(err)
		l.garbled = true
	}
	for pair := range slices.Chunk(nodes, 2) {
		key, node := pair[0], pair[1]
		name := strings.ReplaceAll(strings.ToLower(strings.TrimLeft(strings.TrimSpace(key.Value), "-")), "_", "-")
		flag := flags.Lookup(name)
		var err error
		switch {
		case name == "config" || !anyCommandTakes(l.cmd.Root(), name):
			err = fmt.Errorf("there is no flag %q; keys are the flags' names, without the dashes", nameOnly(key.Value))
			l.garbled = true
		case name == "require" && flag == nil && node.Tag != "!!null":
			err = fmt.Errorf("'%s' cannot enforce require; give it a config without that key", l.cmd.Name())
		case slices.Contains(seen, name):
			err = fmt.Errorf("%s is given twice; keep one, or make it a list", name)
		}
		if flag != nil && name != "config" && !displaced(name, typed) && node.Tag != "!!null" {
			values, shapeErr := valuesOf(flag, node)
			l.garbled = l.garbled || shapeErr != nil
			err = cmp.Or(err, shapeErr)
			for _, text := range values {
				err = cmp.Or(err, l.set(flag, text))
			}
		}
		if err != nil {
			l.refuse(fmt.Errorf("%s, line %d: %w", path, key.Line, err))
		}
		seen = append(seen, name)
	}
}

// readConfig returns a file's keys and values in turn. With an error it returns
// those of the lines that are sound alone, which may name the label and --out.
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
		sound, _ := parseMapping(bytes.Trim(line, "{}, \t\r\n")) // the file's own error is reported
		nodes = append(nodes, sound...)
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

func anyCommandTakes(root *cobra.Command, name string) bool {
	return slices.ContainsFunc(root.Commands(), func(cmd *cobra.Command) bool {
		return cmd.Flags().Lookup("config") != nil && cmd.Flags().Lookup(name) != nil
	})
}

// displaced reports that the command line gives a flag, or one that takes its place.
func displaced(name string, typed []string) bool {
	return slices.ContainsFunc(typed, func(other string) bool {
		return other == name || slices.ContainsFunc(exclusive, func(set []string) bool {
			return slices.Contains(set, name) && slices.Contains(set, other)
		})
	})
}

// valuesOf returns a config's value as the command line would give it.
func valuesOf(flag *pflag.Flag, node *yaml.Node) ([]string, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	values := []string{node.Value}
	switch node.Kind {
	case yaml.MappingNode:
		if !strings.HasSuffix(flag.Name, "extra-body") {
			return nil, fmt.Errorf("%s takes text or a list; put a value with a colon in quotes", flag.Name)
		}
		var object any // an extra body is the user's own shape
		if err := node.Decode(&object); err != nil {
			return nil, withoutQuotation(err)
		}
		encoded, err := json.Marshal(object)
		if err != nil {
			return nil, err
		}
		values[0] = string(encoded)
	case yaml.SequenceNode:
		values = nil
		for _, item := range node.Content {
			if item.Kind != yaml.ScalarNode {
				return nil, fmt.Errorf("%s takes a list of plain values; put one with a colon in quotes", flag.Name)
			}
			values = append(values, item.Value)
		}
		if flag.Value.Type() != repeatable {
			values = []string{strings.Join(values, ",")}
		}
	}
	return values, nil
}
