package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
func applyConfig(cmd *cobra.Command) error {
	path, _ := cmd.Flags().GetString("config") // a command without the flag has no file
	if path == "" {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	defer file.Close()
	var document yaml.Node
	if err := yaml.NewDecoder(file).Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", path, err)
	}
	if len(document.Content) == 0 {
		return nil
	}
	if document.Content[0].Kind != yaml.MappingNode {
		return fmt.Errorf("%s is not a list of flags; write lines like 'concurrency: 1,4,8'", path)
	}
	var typed, seen []string
	cmd.Flags().Visit(func(f *pflag.Flag) { typed = append(typed, f.Name) })
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		key, node := pair[0], pair[1]
		name := strings.ReplaceAll(strings.ToLower(strings.TrimLeft(strings.TrimSpace(key.Value), "-")), "_", "-")
		switch flag := cmd.Flags().Lookup(name); {
		case name == "config" || !anyCommandTakes(cmd.Root(), name):
			err = fmt.Errorf("there is no flag %q; keys are the flags' names, without the dashes", key.Value)
		case slices.Contains(seen, name):
			err = fmt.Errorf("%s is given twice; keep one, or make it a list", name)
		case flag != nil && !displaced(name, typed) && node.Tag != "!!null":
			err = setFromNode(cmd.Flags(), flag, node)
		}
		if seen = append(seen, name); err != nil {
			return fmt.Errorf("%s, line %d: %w", path, key.Line, err)
		}
	}
	return nil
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

func setFromNode(flags *pflag.FlagSet, flag *pflag.Flag, node *yaml.Node) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	values := []string{node.Value}
	switch node.Kind {
	case yaml.MappingNode:
		if !strings.HasSuffix(flag.Name, "extra-body") {
			return fmt.Errorf("%s takes text or a list; put a value with a colon in quotes", flag.Name)
		}
		var object any // an extra body is the user's own shape
		if err := node.Decode(&object); err != nil {
			return err
		}
		encoded, err := json.Marshal(object)
		if err != nil {
			return err
		}
		values[0] = string(encoded)
	case yaml.SequenceNode:
		values = nil
		for _, item := range node.Content {
			if item.Kind != yaml.ScalarNode {
				return fmt.Errorf("%s takes a list of plain values; put one with a colon in quotes", flag.Name)
			}
			values = append(values, item.Value)
		}
		if flag.Value.Type() != repeatable {
			values = []string{strings.Join(values, ",")}
		}
	}
	for _, text := range values {
		if err := flags.Set(flag.Name, text); err != nil {
			return err
		}
	}
	return nil
}
