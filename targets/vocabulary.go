package targets

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"screen/setting"
)

// A vocabulary says how a native API writes options. Datasets and shared code know them by their OpenAI-style names.
type vocabulary map[string]nativeOption

type nativeOption struct {
	// path is the option's dotted path in a request.
	path string
	// convert, if set, returns the JSON that the API takes for a value, or "" if it has no way to say it.
	convert func(gjson.Result) string
}

// with adds options that keep their names and values, under a prefix.
func (v vocabulary) with(prefix, names string) vocabulary {
	for name := range strings.FieldsSeq(names) {
		v[name] = nativeOption{path: prefix + name}
	}
	return v
}

// pathOf returns where an option goes, or "" if the API has no such thing.
func (v vocabulary) pathOf(option string) string {
	if v == nil {
		return option
	}
	return v[option].path
}

// possiblePaths lists where an extra body may have an option: under its own name or any dialect's, at the top or in
// any object where a dialect keeps its limit and the like.
func possiblePaths(option string) (paths []string) {
	names, objects := []string{option}, []string{""}
	for _, d := range Dialects {
		options := d.Traits().options
		native, limit := options.pathOf(option), options.pathOf("max_tokens")
		if native != "" {
			names = append(names, native[strings.LastIndex(native, ".")+1:])
		}
		objects = append(objects, limit[:strings.LastIndex(limit, ".")+1])
	}
	objects = append(slices.Compact(objects), "chat_template_kwargs.")
	for _, name := range slices.Compact(names) {
		for _, object := range objects {
			paths = append(paths, object+name)
		}
	}
	return paths
}

// translate puts an object of OpenAI-style options into a dialect's terms.
func translate(options json.RawMessage, to Traits) (translated json.RawMessage, err error) {
	if to.options == nil {
		return options, nil
	}
	translated = emptyObject
	for key, value := range gjson.ParseBytes(options).ForEach {
		if isDefault(key.Str, value) {
			continue
		}
		option, native := to.options[key.Str], value.Raw
		if option.convert != nil {
			native = option.convert(value)
		}
		if option.path == "" || native == "" {
			return nil, fmt.Errorf("the %s API cannot express the option %s that a row gives; use %s chat",
				to.Name, key.Str, setting.API)
		}
		translated, err = MergeBodies(translated, objectWith(option.path, native))
		if err != nil {
			return nil, err
		}
	}
	return translated, nil
}

// isDefault reports that an option asks for what a server does anyway, so that an API need not have it.
func isDefault(option string, value gjson.Result) bool {
	return value.Type == gjson.Null ||
		option == "tool_choice" && value.Str == "auto" ||
		option == "response_format" && value.Get("type").Str == "text" ||
		(option == "n" || option == "best_of") && value.Num == 1
}

// stopList converts a stop, which may be one string, to a list.
func stopList(stop gjson.Result) string {
	if stop.Type == gjson.String {
		return "[" + stop.Raw + "]"
	}
	return stop.Raw
}

// bareSchema converts a response_format to the JSON schema that it stands for.
func bareSchema(format gjson.Result) string {
	if format.Get("type").Str == "json_object" {
		return `{"type":"object"}`
	}
	return format.Get("json_schema.schema").Raw
}
