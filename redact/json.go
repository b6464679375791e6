package redact

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// A jsonLeaf is a string or a number in a document.
type jsonLeaf struct {
	gjson.Result
	// name is that of the nearest field around it that names a key, or else of its own.
	name string
	// header says that it lies under a field such as extra_headers.
	header bool
}

func (l jsonLeaf) text() string {
	if l.Type == gjson.Number {
		return l.Raw
	}
	return l.Str
}

// walk visits every leaf at or under l.
func (l jsonLeaf) walk(visit func(jsonLeaf)) {
	if l.Type == gjson.String || l.Type == gjson.Number {
		visit(l)
	}
	if l.Type != gjson.JSON {
		return
	}
	underKey := roleOf(l.name) == credential
	var flag string // the latest, in a list of a program's arguments
	l.ForEach(func(key, value gjson.Result) bool {
		child := jsonLeaf{value, l.name, l.header || strings.HasPrefix(lastWord(key.Str), "header")}
		if !underKey {
			switch {
			case l.IsObject():
				child.name = l.fieldName(key.Str)
			case strings.HasPrefix(value.Str, "-"):
				flag = value.Str
			case flag != "":
				child.name = flag
			}
		}
		child.walk(visit)
		return true
	})
}

// fieldName is the name by which a field of the object l is judged.
func (l jsonLeaf) fieldName(key string) string {
	switch {
	case l.name == "properties": // a JSON schema may describe a password, but holds none
		return ""
	case key == "value": // as in {"name": "HF_TOKEN", "value": "..."}
		return cmp.Or(l.Get("name").Str, l.Get("key").Str)
	case key == "key" && l.Get("value").Exists():
		return ""
	}
	return key
}

// AddJSON adds the keys in a request's body.
func (s *Secrets) AddJSON(document string) {
	jsonLeaf{Result: gjson.Parse(document)}.walk(func(leaf jsonLeaf) {
		text := leaf.text()
		switch {
		case isNamedKey(leaf.name, text):
			s.Add(text)
		case leaf.header:
			s.AddHeader(leaf.name, text)
		default:
			s.addFromText(text)
			oneValue := len(fields(text)) <= 2 && !strings.Contains(text, "://") // with or without a scheme before it
			if oneValue && roleOf(leaf.name) != setting && isRandom(text) {
				s.addIfKeyShaped(text)
			}
		}
	})
}

// HideJSON returns a valid document without secrets, headers' values, and whatever it names as a key at any depth.
// All else stays as it was written.
func (s Secrets) HideJSON(document json.RawMessage) json.RawMessage {
	if len(document) == 0 {
		return nil
	}
	text := strings.TrimSpace(string(document))
	root := jsonLeaf{Result: gjson.Parse(text)}
	var found []span
	root.walk(func(leaf jsonLeaf) {
		hidden := leaf.text()
		if isNamedKey(leaf.name, hidden) || leaf.header && leaf.Type == gjson.String {
			hidden = Mark
		} else if leaf.Type == gjson.String {
			hidden = hideNamed(hidden)
		}
		if hidden != leaf.text() {
			quoted, _ := json.Marshal(hidden) // a string always encodes
			found = append(found, span{leaf.Index, leaf.Index + len(leaf.Raw), string(quoted)})
		}
	})
	// Known keys are sought in every string, since a field's name can be one too.
	return jsonString().ReplaceAllFunc([]byte(replace(text, found)), func(literal []byte) []byte {
		plain := gjson.ParseBytes(literal).Str
		if hidden := s.Hide(plain); hidden != plain {
			literal, _ = json.Marshal(hidden) // a string always encodes
		}
		return literal
	})
}

var jsonString = lazyRegexp(`"(?:[^"\\]|\\.)*"`)
