package prompt

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"screen/setting"
)

// TimeUnits are the units that a trace's timestamps can be in.
var TimeUnits = []string{"s", "ms", "us", "ns"}

var unitsByName = map[string]time.Duration{
	"s": 1e9, "sec": 1e9, "secs": 1e9, "second": 1e9, "seconds": 1e9,
	"ms": 1e6, "msec": 1e6, "millis": 1e6, "millisecond": 1e6, "milliseconds": 1e6,
	"us": 1e3, "µs": 1e3, "usec": 1e3, "micros": 1e3, "microsecond": 1e3, "microseconds": 1e3,
	"ns": 1, "nsec": 1, "nanos": 1, "nanosecond": 1, "nanoseconds": 1,
}

// chooseUnit sets the unit of a sorted trace: the one that the file or the options state, or else milliseconds.
func (t *Trace) chooseUnit(options TraceOptions) error {
	given := unitsByName[options.Unit]
	if given != 0 && t.unit != 0 && given != t.unit {
		stated := slices.IndexFunc(TimeUnits, func(name string) bool { return unitsByName[name] == t.unit })
		return fmt.Errorf("the file gives its timestamps in %s, not %s; leave %s out",
			TimeUnits[stated], options.Unit, setting.TraceUnit)
	}
	t.UnitAssumed = given == 0 && t.unit == 0
	t.unit = cmp.Or(given, t.unit, time.Millisecond)
	if doubt := doubtOfMilliseconds(t.rows, cmp.Or(options.Speed, 1)); t.UnitAssumed && doubt != "" {
		return fmt.Errorf("the unit of the timestamps is in doubt: %s; give %s %s",
			doubt, setting.TraceUnit, strings.Join(TimeUnits, "|"))
	}
	if span := t.rows[len(t.rows)-1].at - t.rows[0].at; span*float64(t.unit) > maxTimestamp {
		return fmt.Errorf("the timestamps span centuries; check their unit, and %s", setting.TraceUnit)
	}
	return nil
}

// doubtOfMilliseconds says why the timestamps are unlikely to be milliseconds, or nothing if they are likely. A pace
// that is too fast or too slow is no reason if the user's speed makes up for it.
func doubtOfMilliseconds(rows []traceRow, speed float64) string {
	first, span := rows[0].at, rows[len(rows)-1].at-rows[0].at
	switch {
	case span == 0:
		return ""
	case first >= 1e17:
		return "they look like Unix times in nanoseconds"
	case first >= 1e13:
		return "they look like microseconds or nanoseconds"
	case first >= 1e12: // Unix times in milliseconds
		return ""
	case first >= 1e9 && first < 4e9:
		return "they look like Unix times in seconds"
	}
	meanGap := span / float64(len(rows)-1)
	slowedGap, hastenedGap := meanGap/min(speed, 1), meanGap/max(speed, 1)
	fractional := slices.ContainsFunc(rows, func(r traceRow) bool { return r.at != math.Trunc(r.at) })
	// Real traffic has fewer than 2,000 requests a second, and lasts longer than a moment.
	tooFast := slowedGap < 0.5 || slowedGap < 5 && span < 1000 || fractional && slowedGap < 20 && span < 10_000
	// A few requests over a minute or two, given in seconds, would be over in half a second. But whole numbers beside
	// hash ids are Mooncake's own milliseconds.
	mooncake := !fractional && slices.ContainsFunc(rows, func(r traceRow) bool { return len(r.blocks) > 0 })
	tooBrief := !mooncake && len(rows) >= 3 && slowedGap < 50 && span/min(speed, 1) < 500
	pace := fmt.Sprintf("as milliseconds, they would send %d requests in %.3g s", len(rows), span/1000)
	switch {
	case tooFast, tooBrief:
		return pace + ", so they may be seconds"
	case hastenedGap > 30_000:
		return pace + ", so they may be microseconds or nanoseconds"
	}
	return ""
}
