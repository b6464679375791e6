package prompt

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

// TimeUnits are the units that a trace's timestamps can be in.
var TimeUnits = []string{"s", "ms", "us", "ns"}

var unitNames = map[time.Duration][]string{
	time.Second:      {"s", "sec", "secs", "second", "seconds"},
	time.Millisecond: {"ms", "msec", "millis", "millisecond", "milliseconds"},
	time.Microsecond: {"us", "µs", "usec", "micros", "microsecond", "microseconds"},
	time.Nanosecond:  {"ns", "nsec", "nanos", "nanosecond", "nanoseconds"},
}

// parseUnit returns 0 for a name that is no unit.
func parseUnit(name string) time.Duration {
	for unit, names := range unitNames {
		if slices.Contains(names, name) {
			return unit
		}
	}
	return 0
}

// timeColumns gives, for the plainKey of each name of a column of times, the unit that it states, or 0.
var timeColumns = func() map[string]time.Duration {
	columns := map[string]time.Duration{"timestamp": 0}
	for _, stem := range []string{"timestamp", "time", "arrivaltime"} {
		for unit, names := range unitNames {
			for _, name := range names {
				columns[stem+name], columns[stem+"("+name+")"], columns[stem+"["+name+"]"] = unit, unit, unit
			}
		}
	}
	return columns
}()

// plural is a name whose last letter is no unit.
var plural = regexp.MustCompile(`(?:time|Time|stamp|Stamp)s$|(?:TIME|STAMP)S$`)

// timestamp returns a row's time, and the unit that the row states, or 0.
func timestamp(r record) (at field, unit time.Duration, err error) {
	for _, f := range r {
		if stated, isTime := timeColumns[f.key]; isTime && !f.blank() && (at.blank() || f.key == "timestamp") {
			at, unit = f, stated
		}
	}
	if unit == time.Second && plural.MatchString(at.name) {
		unit = 0
	}
	if f := r.get("timestampunit", "timeunit"); !f.blank() && unit == 0 {
		if unit = parseUnit(plainKey(f.String())); unit == 0 {
			return at, 0, fmt.Errorf("%q is %.40q; write one of %s", f.name, f.String(), strings.Join(TimeUnits, ", "))
		}
	}
	return at, unit, nil
}

// checkMilliseconds fails if timestamps that state no unit are unlikely to be
// milliseconds. A speed that makes up for their pace shows that it is meant.
func checkMilliseconds(rows []traceRow, speed float64) error {
	first, span := rows[0].at, rows[len(rows)-1].at-rows[0].at
	gap := span / float64(len(rows)-1)
	shortest, longest := gap/min(speed, 1), gap/max(speed, 1)
	fractional := slices.ContainsFunc(rows, func(r traceRow) bool { return r.at != math.Trunc(r.at) })
	// Real traffic has fewer than 2,000 requests a second, and lasts longer than a moment.
	tooFast := shortest < 0.5 || shortest < 5 && span < 1000 || fractional && shortest < 20 && span < 10_000
	// Few rows over a minute or two look like this. Whole numbers beside hash ids are Mooncake's own milliseconds.
	mooncake := !fractional && slices.ContainsFunc(rows, func(r traceRow) bool { return len(r.blocks) > 0 })
	tooBrief := !mooncake && len(rows) >= 3 && shortest < 50 && span/min(speed, 1) < 500
	pace := fmt.Sprintf("as milliseconds, they would send %d requests in %.3g s", len(rows), span/1000)
	var cause string
	switch {
	case span == 0:
		return nil
	case first >= 1e9 && first < 4e9:
		cause = "they look like Unix times in seconds"
	case first >= 1e17:
		cause = "they look like Unix times in nanoseconds"
	case first >= 1e13:
		cause = "they look like microseconds or nanoseconds"
	case first >= 1e12:
		return nil // Unix times in milliseconds
	case tooFast, tooBrief:
		cause = pace + ", so they may be seconds"
	case longest > 30_000:
		cause = pace + ", so they may be microseconds or nanoseconds"
	default:
		return nil
	}
	return fmt.Errorf("the unit of the timestamps is in doubt: %s; give --trace-unit %s",
		cause, strings.Join(TimeUnits, "|"))
}
