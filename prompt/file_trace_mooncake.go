package prompt

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"screen/setting"
)

const mooncakeNeeds = `"timestamp", "input_length" and "output_length"`

var (
	mooncakeColumns = append([]string{"timestamp"}, slices.Sorted(maps.Keys(timeColumns))...)
	timeUnitKeys    = []string{"timestampunit", "timeunit"}
	// plural matches a name such as "timestamps", whose last letter does not mean seconds.
	plural = regexp.MustCompile(`(?:time|Time|stamp|Stamp)s$|(?:TIME|STAMP)S$`)
)

// timeColumns gives, for the plainKey of each name of a column of times, the unit that it states, or 0.
var timeColumns = func() map[string]time.Duration {
	columns := map[string]time.Duration{"timestamp": 0}
	for _, stem := range []string{"timestamp", "time", "arrivaltime"} {
		for name, unit := range unitsByName {
			columns[stem+name], columns[stem+"("+name+")"], columns[stem+"["+name+"]"] = unit, unit, unit
		}
	}
	return columns
}()

// mooncakeFields reads the layout of Mooncake's traces. The unit of time may be in a column's name, or in a field.
func mooncakeFields(r record) (traceFields, error) {
	var at field
	for _, f := range r {
		_, isTime := timeColumns[f.key]
		if isTime && !f.blank() && (at.blank() || f.key == "timestamp") {
			at = f
		}
	}
	unit := timeColumns[at.key]
	if unit == time.Second && plural.MatchString(at.name) {
		unit = 0
	}
	if f := r.get(timeUnitKeys...); unit == 0 && !f.blank() {
		unit = unitsByName[plainKey(f.String())]
		if unit == 0 {
			return traceFields{}, f.invalid("write one of " + strings.Join(TimeUnits, ", "))
		}
	}
	input, output := r.get("inputlength", "inputtokens"), r.get("outputlength", "outputtokens")
	if at.blank() || input.blank() || output.blank() {
		return traceFields{}, fmt.Errorf("a row of a trace needs %s; add what is missing, or send prompts with %s",
			mooncakeNeeds, setting.Dataset)
	}
	keys := append([]string{at.key, input.key, output.key, "hashids"}, timeUnitKeys...)
	return traceFields{at, input, output, r.get("hashids"), unit, keys}, nil
}
