package targets

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// A vocabulary maps OpenAI-style options to their dotted paths in a native API's request.
type vocabulary map[string]string

// with adds options that keep their names, under a prefix.
func (v vocabulary) with(prefix, names string) vocabulary {
	for name := range strings.FieldsSeq(names) {
		v[name] = prefix + name
	}
	return v
}

// pathOf returns where an OpenAI-style option goes, or "" if the dialect has no such thing.
func (d *Dialect) pathOf(option string) string {
	if d.vocabulary == nil {
		return option
	}
	return d.vocabulary[option]
}

// translate puts an object of OpenAI-style options into the dialect's terms.
func (d *Dialect) translate(options json.RawMessage) (json.RawMessage, error) {
	if d.vocabulary == nil {
		return options, nil
	}
	translated := emptyBody
	for key, value := range gjson.ParseBytes(options).ForEach {
		name, kind := key.Str, value.Get("type").Str
		isDefault := name == "tool_choice" && value.Str == "auto" || name == "response_format" && kind == "text" ||
			(name == "n" || name == "best_of") && value.Num == 1
		if isDefault || value.Type == gjson.Null {
			continue
		}
		native, ok := d.nativeValue(name, value)
		if !ok || d.pathOf(name) == "" {
			return nil, fmt.Errorf("the %s API cannot express the option %s that a row gives; use --api chat",
				d.Name, name)
		}
		var err error
		if translated, err = MergeBodies(translated, nest(d.pathOf(name), native)); err != nil {
			return nil, err
		}
	}
	return translated, nil
}

// nativeValue returns the JSON of an option's value as the native APIs take it.
func (d *Dialect) nativeValue(name string, value gjson.Result) (native string, ok bool) {
	switch {
	case name == "stop" && value.Type == gjson.String:
		return "[" + value.Raw + "]", true
	case name == "reasoning_effort" && value.Str == "none":
		return "false", true
	case name == "response_format" && value.Get("type").Str == "json_object":
		value = gjson.Parse(`{"type":"object"}`)
	case name == "response_format":
		value = value.Get("json_schema.schema")
	}
	if d.schemaAsText && value.IsObject() && strings.HasSuffix(d.pathOf(name), "json_schema") {
		text, err := json.Marshal(value.Raw)
		return string(text), err == nil
	}
	return value.Raw, value.Exists()
}
