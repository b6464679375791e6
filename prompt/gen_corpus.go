package prompt

import (
	"embed"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// A Kind is a sort of generated prompt.
type Kind string

// The kinds of generated prompts. Each has a file of its name in the corpus folder.
const (
	Synthetic Kind = "synthetic" // prose to continue
	Code      Kind = "code"      // a programming task
	Doc       Kind = "doc"       // a document to summarise
)

// Kinds lists every Kind.
var Kinds = []Kind{Synthetic, Code, Doc}

// A corpus is the text that one kind of prompt is made of.
type corpus struct {
	// Head opens a passage, and Tail ends the prompt.
	Head, Tail string
	// Keywords are short words of equal length that make up the last few tokens of a size.
	Keywords []string
	// Templates have {slots}. Each carries its own separator, so that their order does not change their tokens.
	Templates []string
	// Words lists what can fill the slots of each name.
	Words map[string][]string
}

//go:embed corpus/*.yaml
var corpusFiles embed.FS

// loadCorpus returns a new copy of the corpus for one of Kinds.
func loadCorpus(kind Kind) (c corpus) {
	file, err := corpusFiles.ReadFile(fmt.Sprintf("corpus/%s.yaml", kind))
	if err == nil {
		err = yaml.Unmarshal(file, &c)
	}
	if err != nil {
		panic(err) // The file is part of the program.
	}
	return c
}
