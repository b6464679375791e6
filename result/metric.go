package result

import "strings"

// A MetricName identifies a metric in run files, gates and thresholds.
type MetricName string

// Direction says which way a metric is better.
type Direction int

// A Neutral metric describes the work or the client and is never a gain or a loss.
const (
	Neutral Direction = iota
	Lower
	Higher
)

// A Metric is one figure of a set of requests. Tables, diffs, gates, thresholds and exports all draw on it.
type Metric struct {
	Name  MetricName
	Title string
	// Unit is "ms", "s", "tok/s", "req/s", "tok", "USD", "share" (0 to 1) or empty.
	Unit   string
	Better Direction
	// Margin, if above 0, gates the metric by default.
	Margin float64
	// Floor is the change, in Unit, that is always tolerated.
	Floor float64
	// peak makes the pooled value of several rounds their highest, rather than their mean.
	peak bool
	// derive returns a value that is not finite for "not measured". It is nil if the server reports the metric.
	derive func(*Stats) float64
	// percentile is zero unless the metric is a percentile of the server's times.
	percentile Percentile
}

// reported makes a metric that the server reports.
func reported(name MetricName, title, unit string, better Direction) Metric {
	return derived(name, title, unit, better, nil)
}

// derived makes a metric that comes from sums and histograms.
func derived(name MetricName, title, unit string, better Direction, derive func(*Stats) float64) Metric {
	return Metric{Name: name, Title: title, Unit: unit, Better: better, derive: derive}
}

// percentileOf makes a metric that is a percentile of one distribution of the server's times.
func percentileOf(name MetricName, title string, p Percentile, percent float64) Metric {
	p.Percent = percent
	m := derived(name, title, "ms", Lower, func(s *Stats) float64 { return percentile(p.In(s), percent) })
	m.percentile, m.peak = p, percent == 100
	return m
}

func (m Metric) withMargin(margin float64) Metric { m.Margin = margin; return m }
func (m Metric) with1msFloor() Metric             { m.Floor = 1; return m }
func (m Metric) asPeak() Metric                   { m.peak = true; return m }

// Percentiles holds the metrics that are percentiles of the server's times.
var Percentiles = map[MetricName]Percentile{}

var metricsByName = map[MetricName]Metric{}

func init() {
	for _, m := range Metrics {
		metricsByName[m.Name] = m
		if m.percentile.Percent > 0 {
			Percentiles[m.Name] = m.percentile
		}
	}
}

// Derived reports that the metric comes from the client's sums and histograms, and not from the server.
func (m Metric) Derived() bool { return m.derive != nil }

// InPoints reports a share of bad outcomes. It is mostly zero, so its changes are differences rather than ratios.
func (m Metric) InPoints() bool { return m.Unit == "share" && m.Better == Lower }

// Lookup finds a metric by name. TPOT is another name for ITL.
func Lookup(name string) (Metric, bool) {
	m, ok := metricsByName[MetricName(strings.Replace(name, "tpot", "itl", 1))]
	return m, ok
}

// A Gate makes a metric count towards the verdict.
type Gate struct {
	Metric MetricName `json:"metric"`
	// Margin is the tolerated change as a fraction; for ErrorRate, a difference of shares.
	Margin float64 `json:"margin"`
	// Off says that the metric does not count at all, not even when it is shown to be worse.
	Off bool `json:"off,omitempty"`
}

// DefaultGates returns the gates that apply unless the user changes them.
func DefaultGates() []Gate {
	var gates []Gate
	for _, m := range Metrics {
		if m.Margin > 0 {
			gates = append(gates, Gate{Metric: m.Name, Margin: m.Margin})
		}
	}
	return gates
}
