// Package threshold tests a run against absolute limits, such as "ttft_ms_p95<500", where package verdict tests it
// against another run.
//
// [Parse] reads a limit, and [Require] makes a [result.Check] of it for each cell, from the cell's pooled rounds.
// A check passes only on evidence: a figure that is missing, that is the client's doing, or that rests on too few
// samples fails, whatever its value.
package threshold

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"screen/result"
	"screen/setting"
)

// A Threshold is an absolute limit on a metric.
type Threshold struct {
	metric   result.MetricName
	operator string
	limit    float64
}

// Parse reads a metric, one of < <= > >=, and a number in the metric's unit. A share may be a percentage.
func Parse(text string) (Threshold, error) {
	at := strings.IndexAny(text, "<>")
	if at < 0 {
		return Threshold{}, errors.New(
			"write a metric, < or >, and a number, like 'ttft_ms_p95<500' (quoted, for the shell)")
	}
	metric, err := ParseMetric(text[:at])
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
	return Threshold{metric.Name, operator, limit}, nil
}

// ParseMetric finds a metric by a name that a user typed. Its error suggests similar names.
func ParseMetric(name string) (result.Metric, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if m, ok := result.Lookup(name); ok {
		return m, nil
	}
	stem, _, _ := strings.Cut(name, "_")
	var similar []string
	for _, m := range result.Metrics {
		if stem != "" && strings.Contains(string(m.Name), stem) {
			similar = append(similar, string(m.Name))
		}
	}
	if len(similar) == 0 {
		similar = []string{
			string(result.Throughput), string(result.TTFTP95), string(result.GapP99),
			"another name from docs/metrics.md",
		}
	}
	return result.Metric{}, fmt.Errorf("there is no metric %q; use %s", name, strings.Join(similar, ", "))
}

func (t Threshold) String() string { return fmt.Sprintf("%s%s%g", t.metric, t.operator, t.limit) }

// Require tests every cell of a run against every threshold.
func Require(run *result.Run, thresholds []Threshold) (checks []result.Check) {
	if len(thresholds) == 0 {
		return nil
	}
	// Times are those of the successes, so they prove little unless nearly all requests succeeded.
	errorRate, _ := result.Lookup(string(result.ErrorRate))
	toleratedFailures := errorRate.Margin
	if slices.ContainsFunc(thresholds, func(t Threshold) bool { return t.metric == result.ErrorRate }) {
		toleratedFailures = 1 // that threshold decides
	}
	summary := run.Summary()
	for _, t := range thresholds {
		for _, cell := range summary {
			check := t.check(&cell, toleratedFailures)
			// The slower a server, the smaller its requests were made, so meeting a limit on them proves nothing.
			if run.Config.Reduced && check.Outcome == result.CheckPassed && t.metric != result.ErrorRate {
				check.Outcome, check.Shortfall = result.CheckFailed, "the requests were made smaller to save time"
				check.Detail = fmt.Sprintf("%s; measure with %s, or with %s and %s",
					check.Shortfall, setting.Require, setting.InputTokens, setting.OutputTokens)
			}
			check.Name = t.String() + " at " + cell.Cell.Among(run.Cells)
			checks = append(checks, check)
		}
		for _, skip := range run.Skipped {
			check := result.Check{Outcome: result.CheckFailed, Detail: "the cell was skipped"}
			check.Name = t.String() + " at " + skip.Cell.Among(run.Cells)
			checks = append(checks, check)
		}
	}
	return checks
}

// IsRequirement reports that a check is one of those that Require makes.
func IsRequirement(c result.Check) bool {
	threshold, _, found := strings.Cut(c.Name, " at ")
	_, err := Parse(threshold)
	return found && err == nil
}

// Shortfall says which samples a cell's pooled rounds lack to show a percentile, if they lack any.
func (t Threshold) Shortfall(cell *result.Round) string {
	_, measured := cell.Values[t.metric]
	if p := result.Percentiles[t.metric]; measured && p.IsTail() && p.Samples(&cell.Stats) < p.Fewest() {
		return p.Shortfall(p.Samples(&cell.Stats), p.Fewest())
	}
	return ""
}

func (t Threshold) check(cell *result.Round, toleratedFailures float64) result.Check {
	check := result.Check{Outcome: result.CheckFailed}
	value, measured := cell.Values[t.metric]
	switch shortfall := t.Shortfall(cell); {
	case !measured:
		check.Detail = "not measured"
	case cell.Values[result.ErrorRate] > toleratedFailures:
		check.Detail = fmt.Sprintf("%d of %d requests failed; to allow that, require a limit on %s too",
			cell.NErrors, cell.NRequests, result.ErrorRate)
	case cell.Starved != "" && t.metric != result.ErrorRate:
		check.Detail = "the client was the limit"
	case cell.Buffered && t.metric != result.ErrorRate:
		check.Detail = "the stream was buffered"
	case shortfall != "":
		check.Shortfall = shortfall
		check.Detail = fmt.Sprintf("too few samples: %s; raise %s or %s",
			shortfall, setting.NumRequests, setting.Repeat)
	default:
		check.Detail = fmt.Sprintf("measured %.6g", value)
		if t.holds(value) {
			check.Outcome = result.CheckPassed
		}
	}
	return check
}

func (t Threshold) holds(value float64) bool {
	if value == t.limit {
		return strings.HasSuffix(t.operator, "=")
	}
	return (value < t.limit) == strings.HasPrefix(t.operator, "<")
}
