package importer

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"screen/result"
)

// readValues reads the fields of a document that hold our metrics, still in the tool's own units.
func readValues(document []byte, fields map[string]result.MetricName) (result.Values, error) {
	values := result.Values{}
	for key, value := range gjson.ParseBytes(document).ForEach {
		metric, known := fields[key.Str]
		if !known || value.Type == gjson.Null {
			continue
		}
		if value.Type != gjson.Number {
			return nil, fmt.Errorf("%s is %.40s, not a number", key.Str, value.Raw)
		}
		values.Set(metric, value.Num)
	}
	return values, nil
}

// scale converts a value, if there is one, to our unit.
func scale(values result.Values, metric result.MetricName, factor float64) {
	if value, ok := values[metric]; ok {
		delete(values, metric) // in case the product is not finite
		values.Set(metric, value*factor)
	}
}

// A date is epoch seconds, or text as vLLM or Python writes it, in local time unless it has a zone.
// Anything else is the zero time: a date is no reason to refuse a run.
type date struct{ time.Time }

var dateLayouts = []string{
	"20060102-150405",                   // vLLM
	time.RFC3339, "2006-01-02T15:04:05", // datetime.isoformat()
	"2006-01-02 15:04:05Z07:00", time.DateTime, // str(datetime)
	"2006-01-02T15:04:05Z0700", // strftime with %z
	time.ANSIC,                 // time.ctime()
}

func (d *date) UnmarshalJSON(data []byte) error {
	text := gjson.ParseBytes(data).String()
	for _, layout := range dateLayouts {
		if parsed, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			d.Time = parsed.UTC()
			return nil
		}
	}
	const year2001, farFuture = 1e9, 1e11 // outside these, digits are more likely a date such as 20260301
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= year2001 && seconds < farFuture {
		d.Time = time.UnixMilli(int64(1000 * seconds)).UTC()
	}
	return nil
}

// A number may be quoted, as argparse leaves some. Null and infinity are 0.
type number float64

func (n *number) UnmarshalJSON(data []byte) error {
	text := string(bytes.Trim(data, `" `))
	if text == "null" || text == "" {
		return nil
	}
	v, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return fmt.Errorf("%.40s is not a number", data)
	}
	if !math.IsInf(v, 0) && !math.IsNaN(v) {
		*n = number(v)
	}
	return nil
}
