package result

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Threshold is an absolute limit on a metric, such as "ttft_ms_p95<500".
type Threshold struct {
	metric   Metric
	operator string
	limit    float64
}

// ParseThreshold reads a metric, one of < <= > >=, and a number in the metric's unit.
func ParseThreshold(text string) (Threshold, error) {
	at := strings.IndexAny(text, "<>")
	if at < 0 {
		return Threshold{}, errors.New("write a metric, < or >, and a number, like 'ttft_ms_p95<500' (quoted, for the shell)")
	}
	metric, err := Named(text[:at])
	if err != nil {
		return Threshold{}, err
	}
	number := strings.TrimPrefix(text[at+1:], "=")
	operator := text[at : len(text)-len(number)]
	number, percent := strings.CutSuffix(strings.TrimSuffix(strings.TrimSpace(number), metric.Unit), "%")
	limit, err := strconv.ParseFloat(number, 64)
	if err != nil || math.IsNaN(limit) || percent && metric.Unit != "share" {
		return Threshold{}, fmt.Errorf("the limit must be a number in the metric's own unit (%s)", metric.Unit)
	}
	if percent {
		limit /= 100
	}
	return Threshold{metric, operator, limit}, nil
}

func (t Threshold) String() string { return fmt.Sprintf("%s%s%g", t.metric.Name, t.operator, t.limit) }

// Check tests every cell of a run. A figure that is missing, or is not the server's own, fails.
func (t Threshold) Check(run *Run) []Check {
	var checks []Check
	for _, cell := range run.Summary() {
		check := Check{Name: t.String() + " at " + cell.Among(run.Cells), Outcome: CheckFailed}
		value, measured := cell.Values[t.metric.Name]
		switch {
		case !measured:
			check.Detail = "not measured"
		case cell.Starved != "":
			check.Detail = "the client was the limit"
		case cell.Buffered:
			check.Detail = "the stream was buffered"
		default:
			check.Detail = fmt.Sprintf("measured %.6g", value)
			if t.holds(value) {
				check.Outcome = CheckPassed
			}
		}
		checks = append(checks, check)
	}
	return checks
}

func (t Threshold) holds(value float64) bool {
	if value == t.limit {
		return strings.HasSuffix(t.operator, "=")
	}
	return value < t.limit == strings.HasPrefix(t.operator, "<")
}
