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
}

// The declarations in metrics.go fill these.
var (
	// Metrics holds every metric, in the order in which they are shown.
	Metrics []Metric
	// Percentiles holds the metrics that are percentiles of the server's times.
	Percentiles   = map[MetricName]Percentile{}
	metricsByName = map[MetricName]Metric{}
)

func metric(name MetricName, title, unit string, better Direction) Metric {
	return Metric{Name: name, Title: title, Unit: unit, Better: better}
}

func (m Metric) withMargin(margin float64) Metric { m.Margin = margin; return m }
func (m Metric) floor1ms() Metric                 { m.Floor = 1; return m }
func (m Metric) asPeak() Metric                   { m.peak = true; return m }

// from declares a metric that is derived from sums and histograms.
func (m Metric) from(derive func(*Stats) float64) MetricName {
	m.derive = derive
	Metrics = append(Metrics, m)
	metricsByName[m.Name] = m
	return m.Name
}

// fromServer declares a metric that the server reports.
func (m Metric) fromServer() MetricName { return m.from(nil) }

// fromPercentile declares a metric that is the given percentile of a distribution of the server's times.
func (m Metric) fromPercentile(percent float64, of Percentile) MetricName {
	of.Percent, m.peak = percent, percent == 100
	Percentiles[m.Name] = of
	return m.from(func(s *Stats) float64 { return percentile(of.In(s), percent) })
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
