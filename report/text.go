package report

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"screen/result"
)

// escapeSequences matches control sequences, and control strings with their content.
var escapeSequences = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:\x1b\[|\x{9b})[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\a\x1b]*(?:\a|\x1b\\)|\x1b[ -/]*[0-~]`)
})

// Plain makes foreign text safe to print as one line: escape sequences, control
// and bidi characters go, and line breaks and tabs become spaces.
func Plain(s string) string {
	if strings.ContainsAny(s, "\x1b\u009b") {
		s = escapeSequences().ReplaceAllString(s, "")
	}
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			return -1
		}
		return r
	}, s)
}

// number writes three significant digits, and never rounds a whole number.
func number(v float64) string {
	decimals := 0
	for limit := 99.95; v != 0 && math.Abs(v) < limit && decimals < 4; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

// share is the unit of a metric that is stored from 0 to 1 and shown in percent.
const share = "share"

func unit(m result.Metric) string { return either(m.Unit == share, "%", m.Unit) }

// figure writes a value of m in the unit that is shown. Whole counts get no decimals.
func figure(m result.Metric, v float64) string {
	if m.Unit == share {
		v *= 100
	}
	isCount := m.Unit == "tok" || m.Unit == "" || m.Unit == share
	if isCount && v == math.Trunc(v) {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return number(v)
}

// measured writes a round's value of m, or nothing if it has none.
func measured(r *result.Round, m result.Metric) string {
	if v, ok := r.Values[m.Name]; ok {
		return figure(m, v)
	}
	return ""
}

func metric(name result.MetricName) result.Metric {
	m, _ := result.Lookup(string(name))
	return m
}

func title(m result.Metric) string { return strings.Replace(m.Title, " per request", "/req", 1) }

// signed writes a fraction in percent, without the percent sign.
func signed(fraction float64) string {
	switch percent := 100 * fraction; {
	case math.Abs(percent) < 0.05:
		return "0.0"
	case math.Abs(percent) < 99.95:
		return fmt.Sprintf("%+.1f", percent)
	case math.Abs(percent) < 1e5:
		return fmt.Sprintf("%+.0f", percent)
	default:
		return fmt.Sprintf("%+.0e", percent)
	}
}

func age(then, now time.Time) string {
	const day = 24 * time.Hour
	switch d := now.Sub(then); {
	case then.IsZero():
		return "undated"
	case d < -time.Minute:
		return "dated " + timestamp(then)
	case d < 5*time.Second:
		return "just now"
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s ago", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min ago", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%d h ago", d/time.Hour)
	default:
		return fmt.Sprintf("%d days ago", d/day)
	}
}

func timestamp(t time.Time) string { return when(!t.IsZero(), t.UTC().Format("2006-01-02 15:04 UTC")) }

func count[N int | int64](n N, noun string) string {
	return fmt.Sprintf("%d %s%s", n, noun, when(n != 1, "s"))
}

// when returns s if the condition holds, and otherwise the empty string, which join leaves out.
func when[S ~string](condition bool, s S) S { return either(condition, s, "") }

func either[T any](condition bool, ifSo, otherwise T) T {
	if condition {
		return ifSo
	}
	return otherwise
}

// join joins the parts that are not empty.
func join(separator string, parts ...string) string {
	return strings.Join(nonEmpty(parts...), separator)
}

func nonEmpty(parts ...string) []string {
	return slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" })
}
