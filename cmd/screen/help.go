package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/store"
)

// Topics group the flags in help, in this order.
const (
	topicCommand    = "Options"
	topicServer     = "Server"
	topicLoad       = "Load"
	topicPrompts    = "Prompts"
	topicCache      = "Prefix cache"
	topicGeneration = "Generation"
	topicVerdict    = "Verdict"
	topicOutput     = "Output"
	topicProvenance = "Provenance"
	topicProfile    = "Profiling"
	topicShards     = "Several machines"
	topicGeneral    = "General"
)

var topics = []string{
	topicCommand, topicServer, topicLoad, topicPrompts, topicCache, topicGeneration,
	topicVerdict, topicOutput, topicProvenance, topicProfile, topicShards, topicGeneral,
}

// define adds flags to a command under a topic.
func define(cmd *cobra.Command, topic string, add func(*pflag.FlagSet)) {
	flags := cmd.Flags()
	flags.SortFlags = false
	add(flags)
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Annotations["topic"] != nil {
			return
		}
		// Both calls fail only for a flag that does not exist.
		_ = flags.SetAnnotation(f.Name, "topic", []string{topic})
		if c, ok := f.Value.(*choice); ok {
			words := cobra.FixedCompletions(c.among, cobra.ShellCompDirectiveNoFileComp)
			_ = cmd.RegisterFlagCompletionFunc(f.Name, words)
		}
	})
}

// usage prints a command's flags by topic, then its examples, in which $0 is the program.
func (a *app) usage(cmd *cobra.Command) error {
	var text strings.Builder
	fmt.Fprintf(&text, "Usage:\n  %s\n", cmd.UseLine())
	if cmd.HasAvailableSubCommands() {
		text.WriteString("\nCommands:\n")
	}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			fmt.Fprintf(&text, "  %-11s %s\n", sub.Name(), sub.Short)
		}
	}
	for _, topic := range topics {
		flags := pflag.NewFlagSet(topic, pflag.ContinueOnError)
		flags.SortFlags = false
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if cmp.Or(strings.Join(f.Annotations["topic"], ""), topicGeneral) == topic { // cobra's own have none
				flags.AddFlag(f)
			}
		})
		if flags.HasFlags() {
			fmt.Fprintf(&text, "\n%s:\n%s", topic, flags.FlagUsagesWrapped(cmp.Or(terminalWidth(a.stdout), 100)))
		}
	}
	if cmd.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", strings.ReplaceAll(cmd.Example, "$0", a.name))
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), text.String())
	return err
}

func init() { cobra.EnableCommandSorting = false }

// completeRuns offers the saved labels, and files.
func (a *app) completeRuns(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	entries, _ := a.store.Entries() // completion has nowhere to complain
	var labels []string
	for _, entry := range entries {
		canBeOffered := entry.Label != store.UnknownLabel && !strings.ContainsAny(entry.Label, "\t\n\x1b")
		if canBeOffered && strings.HasPrefix(entry.Label, typed) && !slices.Contains(labels, entry.Label) {
			labels = append(labels, entry.Label)
		}
	}
	return labels, cobra.ShellCompDirectiveDefault
}
