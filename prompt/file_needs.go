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
	// maxSecrets is a limit because every message that a run stores is searched for each secret.
	maxSecrets = 1000
)

// Needs is what the rows of a file ask of a run.
type Needs struct {
	// Options names the rows' request options other than the model, Models their models, and Unsent the fields that
	// no request holds. Each has up to maxNames.
	Options, Models, Unsent []string
	// Chat says that a row holds tools, their calls or images.
	Chat bool
	// These say that the rows differ in their options, models or stated output lengths, which a batch cannot.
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
			remedy := fmt.Sprint("use up to ", maxSecrets)
			return unsendableError{name.Str, "holds too many different keys to hide", remedy}
		}
	}
	return nil
}

// addSecrets adds the keys in an object. After the first few objects it takes only those in which a field is named
// like a key, since a value that merely looks like one and is new in every row is an id.
func (n *Needs) addSecrets(object string) {
	hash := xxhash.Sum64String(object)
	if n.searched[hash] {
		return
	}
	if n.searched == nil {
		n.searched = map[uint64]bool{}
	}
	n.searched[hash] = true
	namesKey := !bytes.Equal(redact.Secrets{}.HideJSON([]byte(object)), []byte(object))
	if len(n.searched) <= maxNames || namesKey {
		n.Secrets.AddJSON(object)
	}
}
