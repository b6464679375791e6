package prompt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"screen/redact"
)

const (
	maxNames = 32
	// maxSecrets bounds the search of each message that is stored.
	maxSecrets = 1000
)

// Needs is what the rows of a file ask of a run.
type Needs struct {
	// Options, but for the model, and Models are the names that rows give. Unsent
	// names the fields that no request holds. Each has up to maxNames.
	Options, Models, Unsent []string
	// Chat says that a row holds tools, their calls or images.
	Chat bool
	// These say that rows differ in what they state.
	UnlikeOptions, UnlikeModels, UnlikeLengths bool
	// Secrets are the keys in the rows' options, which a server may echo.
	Secrets redact.Secrets

	// searched holds a hash of each option that was searched for keys.
	searched map[uint64]bool
}

func withNames(names []string, more ...string) []string {
	for _, name := range more {
		if len(names) < maxNames && !slices.Contains(names, name) {
			names = append(names, strings.Clone(name))
		}
	}
	return names
}

func (n *Needs) addOptions(options json.RawMessage) error {
	for name, value := range gjson.ParseBytes(options).ForEach {
		if name.Str == "model" {
			n.Models = withNames(n.Models, value.String())
			continue
		}
		n.Options = withNames(n.Options, name.Str)
		if _, known := knownOptions[plainKey(name.Str)]; !known {
			n.addSecrets("{" + name.Raw + ":" + value.Raw + "}")
		}
		if len(n.Secrets) > maxSecrets {
			return unsendable{name.Str, "holds too many different keys to hide", fmt.Sprint("use up to ", maxSecrets)}
		}
	}
	return nil
}

// addSecrets adds the keys in an object. Past the first few objects, only one that names
// a key counts: what looks like a key and is new in every row is an id.
func (n *Needs) addSecrets(object string) {
	hash := xxhash.Sum64String(object)
	if n.searched[hash] {
		return
	}
	if n.searched == nil {
		n.searched = map[uint64]bool{}
	}
	n.searched[hash] = true
	if len(n.searched) <= maxNames || !bytes.Equal(redact.Secrets{}.HideJSON([]byte(object)), []byte(object)) {
		n.Secrets.AddJSON(object)
	}
}
